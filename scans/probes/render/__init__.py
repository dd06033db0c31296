"""The `render` scan."""
