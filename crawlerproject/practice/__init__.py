"""A miniature internet on loopback ports, for the demo and the tests. Plain Python, and it needs no root.

with PracticeZone([PracticeDomain("shop.test", dnssec="signed", mail=[PracticeMail()])]) as zone:
    connector = zone.connector()
"""

from crawlerproject.practice import addresses
from crawlerproject.practice.domains import Fault, PracticeDomain, PracticeMail, Raw, Reply, html, redirect
from crawlerproject.practice.logs import Connection, DnsQuery, MailCommand, WebRequest
from crawlerproject.practice.zone import PracticeZone

__all__ = [
    "Connection",
    "DnsQuery",
    "Fault",
    "MailCommand",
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
