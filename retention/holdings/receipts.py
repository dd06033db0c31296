"""Retention's own records."""

from retention.holdings import exempt
from retention.models import Decision, Erasure, Purge

exempt("The proof of what was removed: counts, and the name of an erased domain.", Erasure, Purge)
exempt("The journal of erasures, opt-outs and limits, which has to outlast every backup.", Decision)
