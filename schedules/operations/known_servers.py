"""Tells a block on our side from servers' own failures, by asking controls: servers that answered lately."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from core import bulk
from scans.probes.contacts import SAMPLE_SIZE, Contact, Server, diagnose, spread
from scans.probes.contract import ProbeContext
from scans.scan_types import BlockCheck
from schedules.models import KnownServer

State = KnownServer.State

_POOL = 300  # the latest servers, from which controls are drawn
_REST = timedelta(minutes=1)
_FEW = 3  # controls that are asked first when a server has stopped answering
_ROUNDS = 3  # of asking, where controls are busy or have opted out


def _by_address(contacts: Collection[Contact]) -> dict[str, Contact]:
    """Keeps one contact for each IPv4 address: an answer if there is one, since many sites may share the address."""
    ordered = sorted(contacts, key=lambda each: (not each.failed, each.at))
    return {each.server.address: each for each in ordered if ":" not in each.server.address}


@dataclass(frozen=True)
class KnownServers:
    """The servers of one scan type."""

    scan_type: str
    check: BlockCheck
    context: ProbeContext

    @property
    def _rows(self) -> QuerySet[KnownServer]:
        return KnownServer.objects.filter(scan_type=self.scan_type)

    def lacks_controls(self) -> bool:
        return self._rows.filter(state=State.ANSWERING)[:_FEW].count() < _FEW

    def review(self, contacts: Collection[Contact]) -> str:
        """Says what shows a block behind these contacts' failures, if anything does. Notes how each server did."""
        latest = _by_address(contacts)
        states = {
            address: state
            for chunk in bulk.chunks(latest, 5000)
            for address, state in self._rows.filter(address__in=chunk).values_list("address", "state")
        }
        if reason := self._find_block(contacts, latest, states):
            self._note([each for address, each in latest.items() if address not in states], blocked=True)
        else:
            self._note(latest.values())
        return reason

    def answer_again(self) -> bool:
        """Finds out whether a block is over. With no server to ask, only the next scans can show that."""
        controls = self._draw(State.ANSWERING)
        servers = controls + (self._draw(State.UNKNOWN) if len(controls) < _FEW else [])
        if not servers:
            return True
        contacts = self._ask(servers, SAMPLE_SIZE)
        known = [each for each in contacts if each.server in controls]
        others = [each for each in contacts if each.server not in controls]
        if all(each.failed for each in contacts) or diagnose(known, others):
            return False
        self._note(contacts)
        return True

    def _find_block(self, contacts: Collection[Contact], latest: dict[str, Contact], states: dict[str, str]) -> str:
        stopped = [each for address, each in latest.items() if each.failed and states.get(address) == State.ANSWERING]
        others = [each for address, each in latest.items() if states.get(address, State.UNKNOWN) == State.UNKNOWN]
        if not self.check.expects_answers:
            others = [each for each in others if not each.failed]
        refusals = diagnose([], [each for each in others if each.connected])
        if refusals and self.lacks_controls():
            return refusals
        unanswered = self._after_the_last_answer(contacts)
        enough = len({each.server.address for each in unanswered}) >= (1 if self.check.expects_answers else _FEW)
        if not (stopped or refusals or enough):
            return ""
        if unanswered:  # a block may have begun after the batch's answers, which then serve only as controls
            self._note([each for each in latest.values() if not each.failed])
            latest = {address: each for address, each in latest.items() if each.failed}
            others = [each for each in others if each.failed]
        # They are drawn without regard to this batch, which may be all retries or all of one provider.
        controls = self._draw(State.ANSWERING)
        if not refusals and len(stopped) <= _FEW:
            first = self._ask([each for each in controls if each.address not in latest], _FEW if stopped else 1)
            if first and not any(each.failed for each in first):
                self._note(first)
                return ""
            latest = latest | _by_address(first)
        sample = self._sample(controls, latest)
        if not (reason := diagnose(sample, others)):
            self._note([each for each in sample if each.reception != "unasked"])
        return reason

    def _after_the_last_answer(self, contacts: Collection[Contact]) -> list[Contact]:
        """Gives the failures that may be the start of a block, since no server has answered this host after them."""
        if not (troubled := [each for each in contacts if each.troubled]):
            return []
        ours = self._rows.filter(state=State.ANSWERING, seen_by=settings.ZONEWATCH_HOST_NAME)
        noted = ours.filter(seen_at__lte=timezone.now()).order_by("-seen_at").values_list("seen_at", flat=True)[:1]
        answers = [each.at for each in contacts if each.shows_a_way_out]
        last_answer = max([*answers, *(moment.timestamp() for moment in noted)], default=0)
        return [each for each in troubled if each.at >= last_answer]

    def _draw(self, state: str) -> list[Server]:
        """Gives servers in random order. Those of the last minute only fill up, since their sites are still resting."""
        rows = self._rows.filter(state=state).order_by("-seen_at").values_list("address", "port", "name")
        rested_at = timezone.now() - _REST
        rested = [Server(*row) for row in rows.filter(seen_at__lt=rested_at)[:_POOL]]
        recent = [Server(*row) for row in rows.filter(seen_at__gte=rested_at)[: _POOL - len(rested)]]
        servers = rested + recent
        random.shuffle(servers)
        return spread(servers)

    def _sample(self, controls: Sequence[Server], latest: dict[str, Contact]) -> list[Contact]:
        """Says how the first controls receive us now. One that is in `latest` is not contacted again."""
        chosen = controls[:SAMPLE_SIZE]
        found = [latest[each.address] for each in chosen if each.address in latest]
        found += self._ask([each for each in controls if each.address not in latest], len(chosen) - len(found))
        # Leaving out the busy ones would leave a sample of the batch's own failures.
        asked = {each.server.address for each in found}
        busy = [Contact(each, "unasked", 0) for each in chosen if each.address not in asked]
        return found + busy[: len(chosen) - len(found)]

    def _ask(self, servers: Sequence[Server], count: int) -> list[Contact]:
        """Contacts the first `count` servers that can be asked."""
        check_servers = import_string(self.check.check_servers)
        found: list[Contact] = []
        for _ in range(_ROUNDS):
            missing = count - len(found)
            if chosen := servers[:missing]:
                found += check_servers(self.context, chosen)
            servers = servers[missing:]
        return found

    def _note(self, contacts: Collection[Contact], blocked: bool = False) -> None:
        rows = []
        for contact in contacts:
            state = State.ANSWERING if contact.reception == "answered" else State.FAILING
            if blocked and contact.failed:
                state = State.UNKNOWN
            server = contact.server
            seen_at = datetime.fromtimestamp(contact.at, UTC)
            key = self.scan_type, server.address
            rows.append((*key, server.port, server.host[:300], state.value, settings.ZONEWATCH_HOST_NAME, seen_at))
        columns = ["port", "name", "state", "seen_by", "seen_at"]
        bulk.upsert(KnownServer, ["scan_type", "address"], columns, sorted(rows))
