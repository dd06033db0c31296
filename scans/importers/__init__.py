"""Reads lists and zone files, and brings the domain table in line with them."""
