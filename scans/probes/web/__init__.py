"""The `web` and `content` scans."""
