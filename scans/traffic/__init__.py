"""Daily query counts: reading them, storing them, and what they say about a domain."""
