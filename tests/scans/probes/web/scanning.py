"""Scans practice domains, and audits the scan from the servers' log."""

from dataclasses import dataclass, replace
from itertools import pairwise

from classification.classifiers import web_status
from scans.probes.contract import Done, Interim, Target
from scans.probes.dns.facts import DnsFacts
from scans.probes.dns.lookup import lookup_hosts
from scans.probes.names import site_of
from scans.probes.web.probe import probe_web
from tests.support.probes import run_to_end


@dataclass
class Scan:
    outcomes: list

    @property
    def done(self):
        assert isinstance(self.outcomes[-1], Done), self.outcomes[-1]
        return self.outcomes[-1]

    @property
    def web(self):
        return self.done.facts["web"]

    @property
    def status(self):
        return web_status.classify(self.web).status

    @property
    def documents(self):
        results = (outcome.result if isinstance(outcome, Interim) else outcome for outcome in self.outcomes)
        return [document for result in results for document in result.documents]


def target(context, name, types=("web",), urls=()):
    dns = DnsFacts("ok", hosts=lookup_hosts(context, [name, f"www.{name}"]))
    return Target(name, frozenset(types), {"dns": dns}, urls=tuple(urls))


def scan_all(context, names, types=("web",), urls=(), **changes):
    context = replace(context, **changes)
    outcomes = run_to_end(probe_web, context, [target(context, name, types, urls) for name in names])
    assert not context.gate.held
    return {name: Scan(outcomes[name]) for name in names}


def scan(context, name="a.test", **options):
    return scan_all(context, [name], **options)[name]


def urls_asked(practice):
    return [request.url for request in practice.requests]


def rests(practice, site):
    """The time from the end of each request to a site to the start of the next."""
    requests = sorted((r for r in practice.requests if site_of(r.host) == site), key=lambda r: r.started_at)
    assert len(requests) > 1
    return [later.started_at - earlier.ended_at for earlier, later in pairwise(requests)]


def assert_orderly(practice):
    """Nothing twice, and nothing before its origin's robots.txt."""
    asked = urls_asked(practice)
    assert len(asked) == len(set(asked))
    for place, request in enumerate(practice.requests):
        assert f"{request.scheme}://{request.host}/robots.txt" in asked[: place + 1]
