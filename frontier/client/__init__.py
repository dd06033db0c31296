"""A command-line client for any URL Frontier, compatible with `uf`. It speaks only gRPC, and uses no database.

All modules but `arguments` need the `frontier` extra.
"""


class Failure(Exception):
    """Ends the command with exit code 1. Its message, if any, goes to standard error."""
