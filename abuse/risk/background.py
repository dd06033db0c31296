"""What our own tables say about a batch of registrations. Each part is read once, and only if a reason asks."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cached_property

from django.core.cache import cache
from django.db import connection
from django.db.models import Min

from abuse.risk import former_holders, holders
from abuse.risk.candidates import Candidate
from abuse.risk.holders import HolderRecord, Peer
from abuse.risk.privacy import Mask
from classification.inputs import Subject
from classification.runner import Result, Runner
from classification.signals import AbusePolicy, AbuseSignal, abuse_signals
from scans.models import Domain
from scans.traffic.weeks import Daily, daily_queries

NAME_SIGNALS = ("lookalike", "generated_name")
_LARGE_REGISTRAR = 20_000  # names; counting more takes long enough to keep the count for an hour
_IN_MINUTE = """SELECT (SELECT count(*) FROM (
        SELECT 1 FROM scans_domain d
        WHERE d.registrar = v.column2 AND d.registered_at >= v.column3 AND d.registered_at < v.column4 LIMIT 1000
    ) AS names) FROM (VALUES {values}) AS v ORDER BY v.column1"""


class Background:
    def __init__(self, candidates: Sequence[Candidate], policy: AbusePolicy) -> None:
        self.candidates = candidates
        self.policy = policy
        signals = abuse_signals()
        self.name_signals: list[AbuseSignal] = [signals[name] for name in NAME_SIGNALS]
        self._runner = Runner()
        self._name_results: dict[tuple[str, datetime | None], dict[str, Result]] = {}
        self._records: dict[tuple[str, str, datetime], HolderRecord] = {}
        self._sizes: dict[str, int] = {}

    def name_results(self, candidate: Candidate) -> dict[str, Result]:
        """Runs the name signals, and gives their results by classifier."""
        key = candidate.name, candidate.registered_at
        if key not in self._name_results:
            subject = Subject(candidate.name, candidate.at, candidate.registered_at)
            wanted = [signal.classifier for signal in self.name_signals]
            self._name_results[key] = self._runner.run({Subject: subject, AbusePolicy: self.policy}, wanted)
        return self._name_results[key]

    def holder_records(self, candidate: Candidate) -> dict[str, HolderRecord]:
        """Gives, by field, the record of each detail that is the holder's own."""
        found = {}
        for field, key in self._keys[id(candidate)]:
            if (field, key, candidate.at) not in self._records:
                peers = self._peers[field, key].values()
                self._records[field, key, candidate.at] = HolderRecord.of(peers, candidate.at)
            found[field] = self._records[field, key, candidate.at]
        return {field: record for field, record in found.items() if not record.is_shared}

    @cached_property
    def _keys(self) -> dict[int, list[tuple[str, str]]]:
        return {id(each): holders.keys_of(each) for each in self.candidates}

    @cached_property
    def _peers(self) -> dict[tuple[str, str], dict[str, Peer]]:
        """Lists the names with each detail: those of this batch, which may not be stored, and those that are."""
        peers: dict[tuple[str, str], dict[str, Peer]] = defaultdict(dict)
        for each in self.candidates:
            holder = (each.holder.holder_id or each.holder.holder_name).lower()
            for detail in self._keys[id(each)]:
                if each.domain_id is None:
                    is_masked = each.mask is not Mask.NONE
                    peers[detail][each.name] = Peer(each.name, each.registered_at, holder, is_masked=is_masked)
        for field in holders.DETAILS:
            keys = {key for details in self._keys.values() for its_field, key in details if its_field == field}
            if not keys:
                continue
            for key, found in holders.load_peers(field, keys).items():
                peers[field, key] |= {peer.name: peer for peer in found}
            for key, peer in former_holders.load_peers(field, keys):
                peers[field, key][peer.name] = peer
        return peers

    @cached_property
    def confirmed_by_registrar(self) -> dict[str, dict[str, datetime]]:
        """Gives by registrar its abusive names, each with the time of its verdict, the earliest first."""
        cases = holders.confirmed_cases().filter(domain__registrar__in={each.registrar for each in self.candidates})
        rows = cases.values_list("domain__registrar", "domain__name").annotate(at=Min("decided_at")).order_by("at")
        found: dict[str, dict[str, datetime]] = defaultdict(dict)
        for registrar, name, at in rows:
            found[registrar][name] = at
        return found

    @cached_property
    def verdict_times(self) -> dict[str, list[datetime]]:
        return {registrar: list(names.values()) for registrar, names in self.confirmed_by_registrar.items()}

    def registrar_size(self, registrar: str) -> int:
        if registrar not in self._sizes:
            key = f"registrar-size-{registrar.encode().hex()[:200]}"
            size = self._sizes[registrar] = cache.get(key) or Domain.objects.filter(registrar=registrar).count()
            if size >= _LARGE_REGISTRAR:
                cache.add(key, size, 3600)
        return self._sizes[registrar]

    @cached_property
    def daily_queries(self) -> dict[int, Daily]:
        return daily_queries([each.domain_id for each in self.candidates if each.domain_id])

    @cached_property
    def names_in_minute(self) -> Counter[tuple[str, datetime]]:
        """Counts the registrations by registrar and minute."""
        timed = [(each.registrar, each.minute, each.domain_id) for each in self.candidates if each.registrar]
        counts = Counter((registrar, minute) for registrar, minute, pk in timed if minute and pk is None)
        minutes = list({(registrar, minute) for registrar, minute, _ in timed if minute})
        adapt = connection.ops.adapt_datetimefield_value
        parameters = [
            value
            for position, (registrar, minute) in enumerate(minutes)
            for value in (position, registrar, adapt(minute), adapt(minute + timedelta(minutes=1)))
        ]
        with connection.cursor() as cursor:
            cursor.execute(_IN_MINUTE.format(values=",".join(["(%s,%s,%s,%s)"] * len(minutes))), parameters)
            counts.update({key: count for key, (count,) in zip(minutes, cursor.fetchall(), strict=True)})
        return counts
