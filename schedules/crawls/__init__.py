"""Whole-site crawls. docs/crawls.md has the rules."""
