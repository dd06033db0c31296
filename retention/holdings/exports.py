"""Parquet exports."""

from reports.models import ExportTarget
from retention.holdings import exempt

exempt("Where exports go, and how the last one ended.", ExportTarget)
