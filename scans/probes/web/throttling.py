"""Notices when many sites at one address ask us to slow down, and tells the gate."""

from collections import defaultdict

from scans.probes.contract import Gate
from scans.probes.web.journal import Attempt

# Every large host has a few sites that are down for maintenance, or that give each crawler a 429.
_TELLING_SHARE = 0.2


class ThrottlingWatch:
    """Serves one call of the probe."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._answered: dict[str, set[str]] = defaultdict(set)  # sites, by address
        self._throttled: dict[str, set[str]] = defaultdict(set)

    def note(self, site: str, attempt: Attempt) -> None:
        reply = attempt.exchange
        answered = self._answered[reply.address]
        answered.add(site)
        if reply.status != 429 and not attempt.pause:
            return
        throttled = self._throttled[reply.address]
        throttled.add(site)
        if len(throttled) >= _TELLING_SHARE * len(answered):
            self._gate.report_throttling(reply.address, throttled, attempt.pause)
