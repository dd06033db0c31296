"""A command-line client for any URL Frontier, compatible with `uf`. It speaks only gRPC, and uses no database.

All modules but `arguments` need the `frontier` extra.
"""


class Failure(Exception):
    """The command ends with exit code 1, and this on standard error unless it is empty."""
