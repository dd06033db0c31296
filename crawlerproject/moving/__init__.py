"""Moves an embedded installation to PostgreSQL."""


class CannotMove(Exception):
    """The message says why, and what to do."""
