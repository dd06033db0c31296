"""Works out what a shared conversation says about each host name that leads to its server."""

from dataclasses import replace

from scans.probes.certificates import describe_certificate
from scans.probes.connector import Outage
from scans.probes.smtp.dialogue import Measurement
from scans.probes.smtp.digests import chain_digests
from scans.probes.smtp.facts import Session
from scans.probes.smtp.plan import HostPlan
from scans.probes.tls import Trust, covers


class Sessions:
    """Judges each conversation once for each host name."""

    def __init__(self, trust: Trust) -> None:
        self._trust = trust
        self._judged: dict[tuple[Measurement, str], Session] = {}

    def needs_own_handshake(self, measurement: Measurement, host: HostPlan) -> bool:
        """Might the server do better, or differ in a way that matters, if it were asked under this host's name?"""
        session = measurement.session
        if session.port != 25 or measurement.host == host.mx.host:
            return False
        if measurement.handshake is None:
            return measurement.handshake_failed
        if host.has_tlsa:  # they name one particular certificate
            return True
        try:
            judged = self.judge(measurement, host.mx.host)
        except Outage:
            raise
        except Exception:  # it fails again when the outcome is made, and is reported for that domain alone
            return False
        return judged.for_other_host or not judged.tls or judged.tls.verdict != "valid"

    def judge(self, measurement: Measurement, host: str) -> Session:
        if (measurement, host) not in self._judged:
            self._judged[measurement, host] = self._judge(measurement, host)
        return self._judged[measurement, host]

    def _judge(self, measurement: Measurement, host: str) -> Session:
        session, handshake = measurement.session, measurement.handshake
        if handshake is None:
            if measurement.handshake_failed and host != measurement.host:  # the other name may have been the cause
                return replace(session, starttls=None, for_other_host=True)
            return session
        if session.port == 25:
            session = replace(session, chain_digests=chain_digests(handshake.chain))
        if host == measurement.host or covers(describe_certificate(handshake.chain[0]).names, host):
            return replace(session, tls=self._trust.judge(handshake, host))
        tls = self._trust.judge(handshake, measurement.host)
        if tls.verdict == "wrong_name":  # the usual reason would put another domain's name in this one's record
            tls = replace(tls, reason="it does not name the host that it was fetched for")
        return replace(session, tls=tls, for_other_host=True)
