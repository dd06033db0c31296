"""Editing the limits, purge, erasure and proof."""
