"""Pages and facts of small sites, which go through the pipeline's own classifying and finalising steps."""

import hashlib
import random
import string
from dataclasses import dataclass, field, replace

import msgspec
from django.utils import timezone

from classification.pages.fingerprint import fingerprint
from classification.saved_pages import saved_page
from classification.scan_inputs import GROUPS
from demo.practice import showcase_pages
from pipeline import batches
from pipeline.classify import classify_group
from pipeline.finalise import finalise_batch
from scans import observations
from scans.models import Domain
from scans.observations import NewObservation
from scans.probes.contract import Document
from scans.probes.dns.facts import Dnssec
from scans.probes.web.facts import Asset, ContentFacts, Exchange, Route, WebFacts
from schedules import runs
from schedules.models import Job
from tests.support.dns_facts import dns_facts, host

PHISHING = showcase_pages.phishing("PayPal")
OTHER_PHISHING = """<title>Netflix: update your payment</title><p>Your membership is on hold. Confirm it to go on.</p>
<form method="post" action="/in">Login <input name="user"> Password <input type="password" name="pw"></form>"""
FAKE_SHOP = showcase_pages.fake_shop("outlet.test")["/"]
BAKERY = """<title>The corner bakery</title><h1>Welcome</h1><a href="/cakes">Our cakes</a>
<p>We have baked fresh bread and pastry every morning for fifty years, in the centre of the town.</p>
<p>We are open from Monday to Saturday, from eight to five. Telephone 038-1234567.</p>"""
LIBRARY = """<title>Village library</title><h2>Reading club</h2><ul><li>Novels</li><li>Poetry</li><li>History</li></ul>
<div>Members meet on Thursday evenings to discuss one book, and children can borrow picture books for free.</div>"""

_HEADERS = (("Content-Type", "text/html; charset=utf-8"),)


@dataclass(frozen=True)
class Site:
    """What the probes would find at a domain."""

    page: str = PHISHING
    address: str = "192.0.2.1"
    icon: bytes = b""
    dnssec: Dnssec = field(default_factory=lambda: Dnssec("insecure"))
    # The other URLs that the scan asked for: each gives a page, a (status, page), or an End such as ("robots_denied",).
    others: dict = field(default_factory=dict)

    def documents(self, name):
        replies = {url: (200, found) if isinstance(found, str) else found for url, found in self.others.items()}
        others = [document(url, found[1], found[0]) for url, found in replies.items() if len(found) == 2]
        return [document(f"http://{name}/", self.page), *others]

    def facts(self, name):
        url = f"http://{name}/"
        reply = Exchange(url, self.address, timezone.now().timestamp(), 200, _HEADERS)
        others = (f"https://{name}/", f"http://www.{name}/", f"https://www.{name}/")
        routes = (Route((url,), "reply"), *(Route((other,), "no_reply") for other in others))
        replies = {each.url: replace(reply, url=each.url, status=each.status) for each in self.documents(name)}
        reported = tuple(Route((url,), "reply" if url in replies else end[0]) for url, end in self.others.items())
        icon = Asset(f"{url}favicon.ico", "reply", 200, hashlib.sha256(self.icon).hexdigest(), icon=True)
        return {
            "dns": dns_facts(hosts={name: host(self.address)}, dnssec=self.dnssec),
            "web": WebFacts(routes, reported=reported, exchanges=tuple(replies.values())),
            "content": ContentFacts((url,), (icon,) if self.icon else ()),
        }


def document(url, page, status=200):
    return Document(url, status, _HEADERS, page.encode())


def classify_and_finalise(sites):
    """Stores what the probes would for these sites, by name, and runs the rest of a scan on it."""
    run = runs.start_by_hand(sites, ["dns", "web", "content"], "test")
    now = timezone.now()
    jobs = Job.objects.filter(run=run)
    for domain in Domain.objects.filter(name__in=sites):
        site = sites[domain.name]
        facts = site.facts(domain.name)
        measured = [NewObservation(domain.pk, now, kind, each) for kind, each in facts.items()]
        observations.prepare_partitions(measured)
        observations.store_observations(measured)
        pages = msgspec.msgpack.encode(site.documents(domain.name))
        jobs.filter(domain=domain).update(todo="", done=" ".join(facts), started_at=now, pages=pages)
    for batch in batches.form(run, len(sites)):
        for group in GROUPS:
            classify_group(batch.pk, batch.token, group)
        finalise_batch(batch.pk, batch.token)
    assert runs.close_finished(run)
    jobs.delete()


def fingerprint_of(page):
    return fingerprint(saved_page(page.encode()).outline)


def variant_of(page, condition):
    """Adds words to a page until its fingerprint meets the condition."""
    generator = random.Random(0)
    for _ in range(5000):
        words = ["".join(generator.choices(string.ascii_lowercase, k=6)) for _ in range(generator.randint(1, 60))]
        variant = f"{page}<p>{' '.join(words)}</p>"
        if condition(fingerprint_of(variant)):
            return variant
    raise AssertionError("no variant meets the condition")
