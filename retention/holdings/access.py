"""Tokens, and what the operator publishes."""

from retention.holdings import exempt
from scans.models import Token
from schedules.models import AboutPage, Conduct

exempt("Staff accounts and their rights.", Token)
exempt("Settings that an admin chose.", AboutPage, Conduct)
