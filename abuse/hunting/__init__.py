"""Hunting: the index of indicators, searches of the stored pages, and standing rules."""
