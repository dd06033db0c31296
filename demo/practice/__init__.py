"""A miniature internet on loopback ports, for the demo and the tests. Plain Python, and it needs no root.

with PracticeZone([PracticeDomain("shop.test", dnssec="signed", mail=[PracticeMail()])]) as zone:
    connector = zone.connector()
"""

from demo.practice import addresses
from demo.practice.domains import Fault, PracticeDomain, PracticeMail, Raw, Reply, html, redirect
from demo.practice.logs import Connection, DnsQuery, MailCommand, WebRequest
from demo.practice.zone import PracticeZone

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
