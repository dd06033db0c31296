"""Parquet exports and SQL views."""
