"""The `smtp` probe: each MX host on each mail port, address after address until one greets."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from scans.probes.certificates import describe_certificate
from scans.probes.connector import Endpoint, Outage, Refusal
from scans.probes.contract import Done, Failed, Outcome, ProbeContext, Target, Waiting, failure
from scans.probes.smtp.dialogue import Measurement
from scans.probes.smtp.digests import chain_digests
from scans.probes.smtp.facts import MailServer, Session, SmtpFacts
from scans.probes.smtp.plan import HostPlan, Plan, make_plan
from scans.probes.smtp.survey import Result, Survey
from scans.probes.tls import Trust, covers

log = logging.getLogger(__name__)

PORTS = (25, 465, 587)

Results = Mapping[Endpoint, Result]


def probe_smtp(context: ProbeContext, targets: Sequence[Target]) -> list[Outcome]:
    if not targets:
        return []
    plans = [_plan(context, target) for target in targets]
    slots = {(address, port): at for target in targets for address, port, at in json.loads(target.state or "[]")}
    survey = Survey(context, slots, targets[0].domain)
    hosts = {host for plan in plans if isinstance(plan, Plan) for host in plan.hosts}
    unfinished = sorted(hosts, key=lambda host: (host.mx.preference, host.mx.host))

    def wanted() -> dict[Endpoint, str]:
        unfinished[:] = [host for host in unfinished if _missing(host, survey.results)]
        names: dict[Endpoint, str] = {}
        for host in unfinished:
            for endpoint in _missing(host, survey.results):
                names.setdefault(endpoint, host.mx.host)
        return names

    survey.run(wanted)
    judged: dict[tuple[str, Endpoint], Session] = {}
    return [plan if isinstance(plan, Failed) else _outcome(plan, survey, context.trust, judged) for plan in plans]


def _plan(context: ProbeContext, target: Target) -> Plan | Failed:
    try:
        return make_plan(context.connector, target.domain, target.facts.get("dns"))
    except Outage:
        raise
    except Exception as error:
        log.exception("the mail scan of %s failed", target.domain)
        return failure(error)


def _attempts(host: HostPlan, results: Results) -> Iterator[tuple[Endpoint, Result | None]]:
    """For each port, the addresses up to the first that greeted, or that has no result yet."""
    for port in PORTS:
        for address in host.addresses:
            result = results.get((address, port))
            yield (address, port), result
            if result is None or (isinstance(result, Measurement) and result.session.code == 220):
                break


def _missing(host: HostPlan, results: Results) -> list[Endpoint]:
    return [endpoint for endpoint, result in _attempts(host, results) if result is None]


def _outcome(plan: Plan, survey: Survey, trust: Trust, judged: dict[tuple[str, Endpoint], Session]) -> Outcome:
    if missing := [endpoint for host in plan.hosts for endpoint in _missing(host, survey.results)]:
        slots = [(*endpoint, survey.slots[endpoint]) for endpoint in missing if endpoint in survey.slots]
        return Waiting(min(map(survey.seconds_until, missing)), json.dumps(slots).encode())
    servers = []
    refusals = [refusal for host in plan.hosts for refusal in host.refusals]
    certificates: dict[str, bytes] = {}
    for host in plan.hosts:
        name, sessions, untried = host.mx.host, [], host.untried
        for endpoint, result in _attempts(host, survey.results):
            if isinstance(result, Failed):
                return result
            if isinstance(result, Refusal):
                refusals.append(replace(result, host=name))
                untried = True
            elif result:
                try:
                    session = judged[name, endpoint] = judged.get((name, endpoint)) or _judge(result, name, trust)
                except Exception as error:
                    log.exception("the certificate of %s could not be judged", name)
                    return failure(error)
                sessions.append(session)
                certificates |= result.handshake.certificates() if result.handshake else {}
        servers.append(MailServer(name, host.mx.preference, tuple(sessions), host.resolved, untried))
    return Done({"smtp": SmtpFacts(plan.mx, tuple(servers), tuple(dict.fromkeys(refusals)))}, certificates)


def _judge(measurement: Measurement, host: str, trust: Trust) -> Session:
    session, handshake = measurement.session, measurement.handshake
    if handshake is None:
        return session
    if session.port == 25:
        session = replace(session, chain_digests=chain_digests(handshake.chain))
    if host == measurement.host or covers(describe_certificate(handshake.chain[0])[1], host):
        return replace(session, tls=trust.judge(handshake, host))
    tls = trust.judge(handshake, measurement.host)
    if tls.verdict == "wrong_name":  # the usual reason would put another domain's name in this one's record
        tls = replace(tls, reason="it does not name the host that it was fetched for")
    return replace(session, tls=tls, for_other_host=True)
