"""Runs whole-site crawls."""
