"""Scores a registration by what only the registry knows, before anything is scanned."""
