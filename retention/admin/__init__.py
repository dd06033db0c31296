from retention.admin import erasures, limits, proof  # noqa: F401
