"""Tokens, and what the operator publishes."""

from core.models import Token
from retention.holdings import exempt
from schedules.models import AboutPage, Conduct

exempt("Staff accounts and their rights.", Token)
exempt("Settings that an admin chose.", AboutPage, Conduct)
