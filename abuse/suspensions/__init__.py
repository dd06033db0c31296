"""Suspends and releases names: one person proposes, another approves, the registry acts, and the zone shows it."""
