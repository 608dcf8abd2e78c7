"""Questions over SQLite databases, judged by what a query returns."""
