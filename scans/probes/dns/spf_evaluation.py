"""Evaluates SPF as a receiver would (RFC 7208, section 4) for a sender that no record lists.

It asks nothing itself. The probe runs it to learn which answers are still wanted, and the classifier to get the result.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from scans.probes.dns import spf
from scans.probes.dns.facts import Answer

MAX_LOOKUPS = 10
MAX_VOID_LOOKUPS = 2
MAX_MX_RECORDS = 10

FaultKind = Literal["syntax", "multiple", "no_record", "lookups", "void_lookups", "mx_records"]
RecordType = Literal["TXT", "A", "AAAA", "MX"]


@dataclass(frozen=True, slots=True)
class SpfFault:
    """A permanent error."""

    kind: FaultKind
    domain: str  # whose record has it
    detail: str = ""  # the term, or the names that it leads to


@dataclass(frozen=True, slots=True)
class Question:
    type: RecordType
    name: str

    @property
    def key(self) -> str:
        """Gives its answer's place in `DnsFacts.spf_targets`."""
        return f"{self.type} {self.name}"


class _TooManyLookups(Exception):
    pass


class Evaluation:
    """Evaluates an SPF record. It goes on after a fault, so that the holder hears of all of them."""

    def __init__(
        self, domain: str, records: tuple[str, ...], includes: Mapping[str, Answer], targets: Mapping[str, Answer]
    ) -> None:
        self.qualifier: str | None = None  # what the sender gets; None if that depends on the message
        self.faults: list[SpfFault] = []
        self.wanted: list[Question] = []  # no answer was given for these
        self.failed: list[Question] = []  # without an answer to these, the result is not known
        self._domain = domain
        self._includes = includes
        self._targets = targets
        self._lookups = 0
        self._void: list[str] = []
        with suppress(_TooManyLookups):
            self.qualifier = self._check(domain, records)

    def _check(self, domain: str, records: tuple[str, ...]) -> str | None:
        if len(records) > 1:
            self.faults.append(SpfFault("multiple", domain))
        record = spf.parse(records[0])
        if record.bad_terms:
            self.faults.append(SpfFault("syntax", domain, record.bad_terms[0]))
        for term in record.terms:
            self._lookups += term.costs_a_lookup
            if self._lookups > MAX_LOOKUPS:
                self.faults.append(SpfFault("lookups", self._domain))
                raise _TooManyLookups
            if term.name == "redirect":
                return self._follow(domain, term)
            if self._matches(domain, term):
                return term.qualifier
        return "?"

    def _matches(self, domain: str, term: spf.Term) -> bool:
        # A term that only turns all of IPv6 away says nothing of the usual sender.
        matches_anyone = term.ip4_prefix == 0 or (term.ip6_prefix == 0 and term.qualifier == "+")
        match term.name:
            case "all":
                return True
            case "ip4" | "ip6":
                return matches_anyone
            case "include":
                return self._follow(domain, term) == "+"
            case "a":
                # Void only without both: a host that lacks IPv6 sends no mail over it.
                return bool(self._look_up(domain, term, "A", "AAAA")) and matches_anyone
            case "mx":
                return bool(self._look_up(domain, term, "MX")) and matches_anyone
            case "exists":
                return bool(self._look_up(domain, term, "A"))
        return False

    def _name(self, domain: str, term: spf.Term) -> str | None:
        return spf.expand(term.target, domain, self._domain) if term.target else domain

    def _values(self, question: Question) -> tuple[str, ...] | None:
        """Gives the records that answer a question, or None if they are not known."""
        is_include = question.type == "TXT"
        answer = self._includes.get(question.name) if is_include else self._targets.get(question.key)
        if answer is None:
            self.wanted.append(question)
            if is_include:  # older scans lack all the other answers, which only count towards limits
                self.failed.append(question)
            return None
        if answer.status not in ("ok", "nodata", "nxdomain"):
            self.failed.append(question)
            return None
        return answer.values

    def _look_up(self, domain: str, term: spf.Term, *types: RecordType) -> tuple[str, ...] | None:
        """Gives the records of the first of these types that the term's name has."""
        if (name := self._name(domain, term)) is None:
            return None
        for each in types:
            values = self._values(Question(each, name))
            if each == "MX" and values and len(values) > MAX_MX_RECORDS:
                self.faults.append(SpfFault("mx_records", domain, name))
            if values != ():
                return values
        self._void.append(name)
        if len(self._void) == MAX_VOID_LOOKUPS + 1:
            self.faults.append(SpfFault("void_lookups", self._domain, ", ".join(dict.fromkeys(self._void))))
        return ()

    def _follow(self, domain: str, term: spf.Term) -> str | None:
        name = self._name(domain, term)
        if name is None or (texts := self._values(Question("TXT", name))) is None:
            return None
        if not (records := spf.records_in(texts)):
            self.faults.append(SpfFault("no_record", domain, name))
            return None
        return self._check(name, records)
