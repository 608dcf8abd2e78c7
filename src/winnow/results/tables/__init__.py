"""A study's tables: small, tidy, and all that a figure needs."""
