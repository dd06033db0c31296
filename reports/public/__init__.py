"""The open statistics."""
