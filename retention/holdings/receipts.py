"""Retention's own records."""

from retention.holdings import exempt
from retention.models import Erasure, Purge

exempt("The proof of what was removed: counts, and the name of an erased domain.", Erasure, Purge)
