import pytest

from core.models import Alarm
from tests.abuse.risk.registrations import decide, row, table


@pytest.fixture
def register(load):
    def run(*rows):
        record = load(table(rows))
        assert (record.state, record.bad) == ("done", 0)
        assert not Alarm.objects.exists()  # a fault in scoring only raises one

    return run


@pytest.fixture
def campaign(register):
    """Seven confirmed names, each with a holder ID of its own, and all with one address and phone."""
    names = [f"parcel{n}" for n in range(7)]
    details = {"email": "crook@mail.test", "phone": "+31.612345678"}
    register(*(row(name, 40 + n, holder_id=f"C{n}", **details) for n, name in enumerate(names)))
    return decide(names, origin="malicious_registration")
