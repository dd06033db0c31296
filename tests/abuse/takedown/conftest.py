import pytest
from django.utils import timezone

from abuse import verdicts
from abuse.models import NoticeSettings, Registrar
from scans.models import Registration
from schedules.models import Operator
from schedules.operations import controls
from tests.support.rdap import entity, network, rdap_server


@pytest.fixture(autouse=True)
def clock(time_machine):
    time_machine.move_to(timezone.now())
    return time_machine


@pytest.fixture
def rdap():
    with rdap_server() as server:
        yield server


@pytest.fixture
def confirm(scan_site):
    """Scans a phishing site, and returns its confirmed case. The operator is recorded."""
    controls.record_operator(
        Operator(name="Registry", email="a@registry.test", url="https://registry.test", approved_by="CISO"), "test"
    )

    def scan_and_confirm(name="a.test", **options):
        scan_site(name, **options)
        [case] = verdicts.decide_domains([name], "confirmed", "first")
        return case

    return scan_and_confirm


@pytest.fixture
def parties(scan_site, rdap):
    """Gives a.test a German holder, a technical contact, a Dutch registrar and a French hoster."""
    Registration.objects.create(domain=scan_site("a.test"), holder_country="AT", tech_contact="tech@agency.test")
    Registrar.objects.create(name="Registrar One", address="abuse@one.test", language="nl")
    rdap.answers["192.0.2.1"] = network(entity("abuse", "abuse@hoster.test"), country="FR")
    NoticeSettings.objects.update(ask_rdap=True, rdap_bootstrap_url=rdap.url)
