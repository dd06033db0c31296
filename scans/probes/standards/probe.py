"""The `standards` scan of a batch: first the well-known files, then mail over IPv6, then the servers and routes."""

import logging
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace

import msgspec

from scans.probes.connector import OptOuts, Outage
from scans.probes.contract import Done, Failed, Outcome, ProbeContext, Target, Waiting, failure
from scans.probes.dns.client import Client
from scans.probes.dns.facts import DnsFacts
from scans.probes.smtp.context import MailContext
from scans.probes.smtp.probe import probe_smtp
from scans.probes.standards import mta_sts, over_ipv6
from scans.probes.standards.facts import Ipv6Service, StandardsFacts
from scans.probes.standards.files import Files, files_job
from scans.probes.standards.rpki import RouteValidator
from scans.probes.standards.servers import ServerTests
from scans.probes.web.coordinator import Coordinator
from scans.probes.web.job import WebJob
from scans.probes.web.urls import split

log = logging.getLogger(__name__)

SCAN_TYPE = "standards"
_TIME_BUDGET = 900  # seconds of sites' delays; the scan's other results wait meanwhile


@dataclass(frozen=True)
class _Restraints:
    """Keeps the scan from whatever is closed to its own type, or to the type whose protocol it borrows."""

    opt_outs: OptOuts
    held_back: frozenset[str]

    def covers(self, protocol: str, host: str, address: str) -> bool:
        if protocol in self.held_back and (protocol != "dns" or not address):  # the parent still serves as a control
            return True
        return self.opt_outs.covers(protocol, host, address) or self.opt_outs.covers(SCAN_TYPE, host, address)


class _State(msgspec.Struct):
    journal: bytes | None = None
    mail: bytes | None = None


@dataclass
class _Scan:
    domain: str
    dns: DnsFacts
    job: WebJob[Files]
    mail_state: bytes | None
    mail: tuple[Ipv6Service, ...] | None = None
    outcome: Outcome | None = None  # of this call, once it is known

    @property
    def files(self) -> Files:
        assert isinstance(self.job.result, Files)
        return self.job.result

    def wait(self, seconds: float, journal: bytes | None = None) -> None:
        state = _State(journal or self.job.journal.save(), self.mail_state)
        self.outcome = Waiting(seconds, msgspec.msgpack.encode(state))


def probe_standards(context: ProbeContext, targets: Sequence[Target]) -> list[Outcome]:
    """Takes each target's scan as far as the gate allows now. Raises Outage."""
    connector = copy(context.connector)
    connector.opt_outs = _Restraints(connector.opt_outs, context.held_back)
    context = replace(context, connector=connector, time_budget=min(context.time_budget, _TIME_BUDGET))
    begun = [_begin(context, target) for target in targets]
    scans = [each for each in begun if isinstance(each, _Scan)]
    for step in (_fetch_files, _greet_mail_servers, _test_servers):
        if unfinished := [scan for scan in scans if not scan.outcome]:
            step(context, unfinished)
    return [each.outcome or Waiting(0) if isinstance(each, _Scan) else each for each in begun]


def _begin(context: ProbeContext, target: Target) -> _Scan | Done | Failed:
    dns: DnsFacts | None = target.facts.get("dns")
    if dns is None:
        return Failed("the DNS probe broke")
    if dns.status != "ok":
        return Done({SCAN_TYPE: StandardsFacts(dns.status)})
    try:
        state = msgspec.msgpack.decode(target.state or b"", type=_State)
    except msgspec.DecodeError:  # there is none, or another version wrote it
        state = _State()
    return _Scan(target.domain, dns, files_job(context.connector, target, dns, state.journal), state.mail)


def _fetch_files(context: ProbeContext, scans: Sequence[_Scan]) -> None:
    Coordinator(context, [scan.job for scan in scans]).run()
    for scan in scans:
        outcome = scan.job.outcome()
        if isinstance(outcome, Waiting):
            scan.wait(outcome.seconds, outcome.state)
        elif isinstance(outcome, Failed):
            scan.outcome = outcome


def _greet_mail_servers(context: ProbeContext, scans: Sequence[_Scan]) -> None:
    mail_context = replace(MailContext.of(context), ports=(25,), asks_by_name=False)
    targets = [over_ipv6.mail_target(scan.domain, scan.dns, scan.mail_state) for scan in scans]
    for scan, outcome in zip(scans, probe_smtp(mail_context, targets), strict=True):
        if isinstance(outcome, Waiting):
            scan.mail_state = outcome.state
            scan.wait(outcome.seconds)
        elif isinstance(outcome, Done):
            scan.mail = over_ipv6.mail_services(context.connector, outcome.facts["smtp"])


def _test_servers(context: ProbeContext, scans: Sequence[_Scan]) -> None:
    routes = RouteValidator(context.vrp_files, context.route_files, context.checkpoint)
    exchanges = (each for scan in scans for each in scan.files.exchanges)
    https_works = any(each.connected and not each.shared and split(each.url).port == 443 for each in exchanges)

    async def finish(tests: ServerTests, scan: _Scan) -> None:
        try:
            facts = await tests.run(scan.domain, scan.dns, scan.files.exchanges)
            facts = await _with_files(facts, scan, tests, https_works)
            checks = routes.check(scan.domain, scan.dns)
            facts = replace(facts, mail_over_ipv6=scan.mail, routes=checks, routes_unknown=routes.trouble)
            scan.outcome = Done({SCAN_TYPE: facts})
        except Outage:
            raise
        except Exception as error:
            log.exception("the standards scan of %s failed", scan.domain)
            scan.outcome = failure(error)

    with Client(context) as client, ServerTests(context, client, [scan.dns for scan in scans]) as tests:
        started = [client.loop.spawn(finish(tests, scan)) for scan in scans]
        client.loop.run(client.loop.all_done(started), context.checkpoint)
    for scan in scans:
        if not scan.outcome:
            scan.wait(0)


async def _with_files(facts: StandardsFacts, scan: _Scan, tests: ServerTests, https_works: bool) -> StandardsFacts:
    """Adds the files. A failure to connect is theirs if we have reached port 443 anywhere in this batch."""
    policy = scan.files.mta_sts
    if policy and https_works:
        policy = replace(policy, reply=replace(policy.reply, may_be_ours=False))
    security_txt = scan.files.security_txt
    reply = security_txt.reply
    if https_works or (
        reply.may_be_ours and reply.port_closed and await tests.declines_https(split(reply.url).host, scan.dns)
    ):
        security_txt = replace(security_txt, reply=replace(reply, may_be_ours=False))
    record = scan.dns.mta_sts
    is_announced = mta_sts.is_announced(record.values) if record and record.known else None
    return replace(
        facts, announces_mta_sts=is_announced, mta_sts=policy, security_txt=security_txt, exchanges=scan.files.sent
    )
