"""Claims that a domain is abusive."""

from abuse.models import Report
from retention.holdings import Rows, register

register(Rows(Report, "web", "reported_at", name="abuse reports"))
