"""Makes the lookups that a receiver needs to evaluate a domain's SPF record."""

import time
from dataclasses import replace
from typing import NamedTuple

from scans.probes.dns import spf, wire
from scans.probes.dns.client import Client
from scans.probes.dns.facts import Answer


class SpfLookups(NamedTuple):
    includes: dict[str, Answer]
    targets: dict[str, Answer]


async def follow_spf(client: Client, domain: str, txt: Answer) -> SpfLookups:
    """Stops one name past the limit, which is enough to show that it is exceeded."""
    includes: dict[str, Answer] = {}
    records = spf.records_in(txt.values)[:1]
    deadline = time.monotonic() + 2.5 * client.patience  # a chain of slow names must not hold up the batch
    while records and time.monotonic() < deadline:
        targets = dict.fromkeys(term.leads_to for record in records for term in spf.terms_of(record))
        names = [name for name in targets if name and name not in includes][: spf.MAX_LOOKUPS + 1 - len(includes)]
        records = ()
        for name, each in [(name, client.lookup(name, wire.TXT, domain)) for name in names]:
            answer = (await each).answer
            includes[name] = replace(answer, values=spf.records_in(answer.values), signatures=())
            records += includes[name].values[:1]
    return SpfLookups(includes, {})
