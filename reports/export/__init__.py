"""Parquet exports, SQL views, and the admin's lists as CSV."""
