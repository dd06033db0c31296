"""Who may do what: tokens, the ready-made groups, and what all API routes share."""
