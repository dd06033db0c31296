"""A probe's context without a database, for tests of the probes alone."""

import time
from collections import defaultdict
from dataclasses import replace

import certifi

from scans.probes.contract import Interim, ProbeContext, Turn, Waiting
from scans.probes.tls import Trust


class MemoryGate:
    def __init__(self, address_rate=0):
        self.address_rate = address_rate
        self.held, self.ended_at, self.crawl_delays = set(), {}, {}
        self.free_at = defaultdict(float)
        self.throttling = []

    def claim(self, sites, delay, hold):
        turns = {}
        for site in sites:
            own = self.crawl_delays.get(site)
            wait = self.ended_at.get(site, -1e12) + (delay if own is None else own) - time.monotonic()
            turns[site] = Turn(site not in self.held and wait <= 0, max(wait, 0.05), own)
            if turns[site].granted:
                self.held.add(site)
        return turns

    def release(self, visits):
        for site, visit in visits.items():
            self.held.remove(site)
            if visit.ended_at is not None:
                self.ended_at[site], self.crawl_delays[site] = visit.ended_at, visit.crawl_delay

    def reserve(self, requests):
        step = 1 / self.address_rate if self.address_rate else 0
        times = {}
        for address, count in requests.items():
            start = max(time.monotonic(), self.free_at[address])
            self.free_at[address] = start + count * step
            times[address] = [start + n * step for n in range(count)]
        return times

    def backlog(self, addresses):
        now = time.monotonic()
        return {address: self.free_at[address] - now for address in addresses if self.free_at[address] > now}

    def report_throttling(self, address, sites, retry_after):
        self.throttling.append((address, set(sites), retry_after))


class MemoryShared:
    def __init__(self):
        self.entries = {}

    def recall(self, hosts):
        return {key: value for key, (host, value) in self.entries.items() if host in hosts}

    def remember(self, entries):
        self.entries |= {key: (host, value) for host, key, value in entries}


def probe_context(connector, resolvers, ca_bundle=None, **changes):
    defaults = {
        "gate": MemoryGate(),
        "shared": MemoryShared(),
        "trust": Trust(str(ca_bundle or certifi.where())),
        "user_agent": "zonewatch/test (crawler; +http://localhost/about/)",
        "helo_name": "crawler.test",
        "delay": 0,
    }
    return ProbeContext(connector=connector, resolvers=resolvers, **defaults | changes)


def run_to_end(probe, context, targets):
    """Call a probe until nothing waits, as the task graph does. Gives each domain's outcomes, in order."""
    outcomes = defaultdict(list)
    while targets:
        waiting = []
        for target, outcome in zip(targets, probe(context, targets), strict=True):
            outcomes[target.domain].append(outcome)
            if isinstance(outcome, Waiting):
                waiting.append((outcome.seconds, replace(target, state=outcome.state)))
            elif isinstance(outcome, Interim):
                waiting.append((0, replace(target, state=outcome.state)))
        time.sleep(min((seconds for seconds, _ in waiting), default=0))
        targets = [target for _, target in waiting]
    return outcomes
