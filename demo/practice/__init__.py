"""A miniature internet on loopback ports, for the demo and the tests. Plain Python, and it needs no root.

with PracticeZone([PracticeDomain("shop.test", dnssec="signed", mail=[PracticeMail()])]) as zone:
    connector = zone.connector()
"""

from demo.practice import addresses
from demo.practice.domains import Misbehaviour, PracticeDomain, PracticeMail, Raw, Reply, html, redirect
from demo.practice.logs import DnsQuery, LoggedConnection, MailCommand, WebRequest
from demo.practice.zone import PracticeZone

__all__ = [
    "DnsQuery",
    "LoggedConnection",
    "MailCommand",
    "Misbehaviour",
    "PracticeDomain",
    "PracticeMail",
    "PracticeZone",
    "Raw",
    "Reply",
    "WebRequest",
    "addresses",
    "html",
    "redirect",
]
