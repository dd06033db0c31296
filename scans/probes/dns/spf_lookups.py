"""Makes the lookups that a receiver needs to evaluate a domain's SPF record."""

import time
from dataclasses import replace
from typing import NamedTuple

from scans.probes.dns import spf, wire
from scans.probes.dns.answers import LookupResult
from scans.probes.dns.client import Client
from scans.probes.dns.facts import Answer
from scans.probes.dns.rdata import to_text
from scans.probes.dns.spf_evaluation import Evaluation, Question

_TYPES = {"TXT": wire.TXT, "A": wire.A, "AAAA": wire.AAAA, "MX": wire.MX}
_MARK_WHITESPACE = bytes.maketrans(b"\t\r\n", b"\0\0\0")


class SpfLookups(NamedTuple):
    includes: dict[str, Answer]
    targets: dict[str, Answer]


def _exact_text(data: bytes) -> str:
    """Marks the tabs and line breaks in a TXT record. They are an error in SPF, and its stored text has spaces."""
    marked, at = b"", 0
    while at < len(data):
        end = at + 1 + data[at]
        marked += data[at : at + 1] + data[at + 1 : end].translate(_MARK_WHITESPACE)
        at = end
    return to_text(wire.TXT, marked)


def _spf_answer(found: LookupResult) -> Answer:
    texts = found.answer.values
    if texts and found.chain:
        texts = tuple(map(_exact_text, found.chain[-1].data))
    return replace(found.answer, values=spf.records_in(texts), signatures=())


async def follow_spf(client: Client, domain: str, txt: Answer) -> SpfLookups:
    """Asks in rounds for what the evaluation still wants, so it stops where a receiver would."""
    includes: dict[str, Answer] = {}
    targets: dict[str, Answer] = {}
    if not (records := spf.records_in(txt.values)):
        return SpfLookups(includes, targets)
    own = _spf_answer(await client.lookup(domain, wire.TXT, domain))  # the client remembers it
    if own.status == "ok" and own.values != records:
        includes[domain], records = own, own.values

    def keep(question: Question, found: LookupResult) -> None:
        if question.type == "TXT":
            includes[question.name] = _spf_answer(found)
        else:
            targets[question.key] = replace(found.answer, signatures=())

    deadline = time.monotonic() + 2.5 * client.patience  # a chain of slow names must not hold up the batch
    while records and (wanted := dict.fromkeys(Evaluation(domain, records, includes, targets).wanted)):
        if time.monotonic() > deadline:
            for question in wanted:
                keep(question, LookupResult(Answer("timeout")))
            break
        started = {each: client.lookup(each.name.replace("\\", r"\\"), _TYPES[each.type], domain) for each in wanted}
        for question, lookup in started.items():
            keep(question, await lookup)
    return SpfLookups(includes, targets)
