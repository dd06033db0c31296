from collections import defaultdict
from datetime import UTC, datetime

import pytest
import time_machine
from django.utils import timezone

from scans.models import Domain, Zone
from scans.probes.contract import Done
from scans.probes.dns.facts import DnsFacts
from scans.probes.smtp.facts import SmtpFacts
from scans.probes.web.facts import ContentFacts, Route, WebFacts
from schedules import stages

START = datetime(2027, 3, 1, tzinfo=UTC)


@pytest.fixture
def clock(monkeypatch):
    """The database's moves along."""
    monkeypatch.setattr("scans.clock.database_time", lambda: timezone.now().timestamp())
    with time_machine.travel(START, tick=False) as traveller:
        yield traveller


@pytest.fixture
def ours(db):
    """Adds a domain to our zone, as an import does."""
    zone = Zone.objects.create(name="test")
    return lambda name, **fields: Domain.objects.create(name=name, zone=zone, due_at=timezone.now(), **fields)


@pytest.fixture
def probed(monkeypatch):
    """Stands in for the network where only the schedule matters. Gives the times of each (domain, scan type)."""
    log = defaultdict(list)
    facts = {
        "dns": DnsFacts("ok"),
        "smtp": SmtpFacts("absent"),
        "web": WebFacts((Route(("http://a.test/",), "no_address"),) * 4),
        "content": ContentFacts(),
    }

    def probe_for(path):
        stage = path.rpartition("_")[2]

        def probe(context, targets):
            for target in targets:
                for kind in target.types & ({"web", "content"} if stage == "web" else {stage}):
                    log[target.domain, kind].append(timezone.now())
            return [Done(facts) for _ in targets]

        return probe

    monkeypatch.setattr(stages, "import_string", probe_for)
    return log
