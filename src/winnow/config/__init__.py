"""A study's settings: their pydantic models, their checks, and reading them from files."""
