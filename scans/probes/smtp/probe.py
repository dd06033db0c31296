"""The `smtp` probe: each MX host on each mail port, address after address until one greets."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import msgspec

from scans.probes.connector import ConnectorRefusal, Outage
from scans.probes.contract import Done, Failed, Outcome, ProbeContext, Target, Waiting, failure
from scans.probes.pacing import SavedBooking
from scans.probes.smtp.context import MailContext
from scans.probes.smtp.conversations import Requester
from scans.probes.smtp.dialogue import Measurement
from scans.probes.smtp.dials import Dial, Result
from scans.probes.smtp.facts import MxServer, Session, SmtpFacts
from scans.probes.smtp.plan import HostPlan, MailPlan, make_plan
from scans.probes.smtp.scheduler import MailScheduler
from scans.probes.smtp.sessions import Sessions

log = logging.getLogger(__name__)

NAME_WAIT = 900  # seconds that a scan waits in line for a handshake under its own host name

_LONGEST_POLL = 5  # seconds


@dataclass(frozen=True, slots=True)
class _BookedDial:
    dial: Dial
    booking: SavedBooking


@dataclass(frozen=True, slots=True)
class _State:
    since: float = field(default_factory=time.time)
    booked: tuple[_BookedDial, ...] = ()


@dataclass(frozen=True, slots=True)
class _Scan:
    domain: str
    plan: MailPlan
    waited: float  # seconds
    state: _State


def probe_smtp(context: ProbeContext, targets: Sequence[Target]) -> list[Outcome]:
    """Scans the mail servers of each target. Raises Outage or Blocked."""
    if not targets:
        return []
    scans = [_begin(context, target) for target in targets]
    planned = [scan for scan in scans if isinstance(scan, _Scan)]
    bookings = {each.dial: each.booking.restore() for scan in planned for each in scan.state.booked}
    context = MailContext.of(context)
    scheduler = MailScheduler(context, bookings, targets[0].domain)
    batch = _Batch(context, scheduler, planned)
    scheduler.run(batch.wanted)
    return [scan if isinstance(scan, Failed) else batch.outcome(scan) for scan in scans]


def _begin(context: ProbeContext, target: Target) -> _Scan | Failed:
    try:
        state = msgspec.json.decode(target.state or b"{}", type=_State)
    except msgspec.DecodeError:  # written by another version
        state = _State()
    try:
        plan = make_plan(context.connector, target.domain, target.facts.get("dns"))
    except Outage:
        raise
    except Exception as error:
        log.exception("the mail scan of %s failed", target.domain)
        return failure(error)
    return _Scan(target.domain, plan, time.time() - state.since, state)


class _Batch:
    def __init__(self, context: MailContext, scheduler: MailScheduler, scans: Sequence[_Scan]) -> None:
        self._context = context
        self._scheduler = scheduler
        self._sessions = Sessions(context.trust)
        # Those that have waited longest come first.
        self._unfinished: dict[HostPlan, str] = {}
        for scan in sorted(scans, key=lambda scan: scan.state.since):
            for host in scan.plan.hosts:
                self._unfinished.setdefault(host, scan.domain)

    def wanted(self) -> dict[Dial, Requester]:
        requests: dict[Dial, Requester] = {}
        for host, domain in list(self._unfinished.items()):
            if not (missing := self._missing(host)):
                del self._unfinished[host]
            for dial in missing:
                requests.setdefault(dial, Requester(dial.name or host.mx.host, domain))
        return requests

    def _attempts(self, host: HostPlan) -> Iterator[tuple[Dial, Result | None]]:
        """Yields, for each port, the addresses up to the first that greeted, or that has no result yet."""
        for port in self._context.ports:
            for address in host.addresses:
                dial = Dial(address, port)
                result = self._scheduler.results.get(dial)
                yield dial, result
                if result is None or (isinstance(result, Measurement) and result.session.code == 220):
                    break

    def _missing(self, host: HostPlan) -> list[Dial]:
        missing = []
        for dial, result in self._attempts(host):
            if result is None:
                missing.append(dial)
            elif isinstance(result, Measurement) and self._needs_own_handshake(result, host):
                own = dial._replace(name=host.mx.host)
                if own not in self._scheduler.results:
                    missing.append(own)
        if (for_dane := self._dane_dial(host)) and for_dane not in self._scheduler.results:
            missing.append(for_dane)
        return missing

    def _needs_own_handshake(self, measurement: Measurement, host: HostPlan) -> bool:
        return self._context.asks_by_name and self._sessions.needs_own_handshake(measurement, host)

    def _dane_dial(self, host: HostPlan) -> Dial | None:
        """Gives the connection under the name that a DANE sender asks for, if that is not the host's own."""
        for dial, result in self._attempts(host) if host.tlsa_base else ():
            if dial.port == 25 and isinstance(result, Measurement) and result.session.code == 220:
                return dial._replace(name=host.tlsa_base)
        return None

    def _dane_session(self, host: HostPlan) -> Session | None:
        dial = self._dane_dial(host)
        result = self._scheduler.results.get(dial) if dial else None
        return self._sessions.judge(result, host.tlsa_base) if isinstance(result, Measurement) else None

    def outcome(self, scan: _Scan) -> Outcome:
        missing = [dial for host in scan.plan.hosts for dial in self._missing(host)]
        if scan.waited > NAME_WAIT:
            missing = [dial for dial in missing if not dial.name]
        if missing:
            return self._waiting(scan, missing)
        try:
            return self._done(scan.plan)
        except Outage:
            raise
        except Exception as error:
            log.exception("the mail certificates of %s could not be judged", scan.domain)
            return failure(error)

    def _waiting(self, scan: _Scan, missing: Sequence[Dial]) -> Waiting:
        scheduler = self._scheduler
        poll = min(_LONGEST_POLL, scan.waited / 5)
        waits = [max(scheduler.seconds_until(dial), poll if scheduler.is_busy(dial) else 0) for dial in missing]
        bookings = scheduler.bookings
        booked = tuple(_BookedDial(dial, bookings[dial].save()) for dial in missing if dial in bookings)
        return Waiting(min(waits), msgspec.json.encode(replace(scan.state, booked=booked)))

    def _done(self, plan: MailPlan) -> Done | Failed:
        servers = []
        refusals = [refusal for host in plan.hosts for refusal in host.refusals]
        certificates: dict[str, bytes] = {}
        for host in plan.hosts:
            name = host.mx.host
            untried = host.untried
            sessions = []
            for dial, result in self._attempts(host):
                own = self._scheduler.results.get(dial._replace(name=name))
                if isinstance(own, Failed) or (isinstance(own, Measurement) and own.reached_starttls):
                    result = own
                if isinstance(result, Failed):
                    return result
                if isinstance(result, ConnectorRefusal):
                    refusals.append(replace(result, host=name))
                    untried = True
                elif result:
                    sessions.append(self._sessions.judge(result, name))
                    certificates |= result.handshake.certificates() if result.handshake else {}
            for_dane = self._dane_session(host)
            servers.append(MxServer(name, host.mx.preference, tuple(sessions), host.resolved, untried, for_dane))
        return Done({"smtp": SmtpFacts(plan.mx, tuple(servers), tuple(dict.fromkeys(refusals)))}, certificates)
