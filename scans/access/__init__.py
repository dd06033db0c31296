"""What all API routes share. Tokens and the ready-made groups are in `core`."""
