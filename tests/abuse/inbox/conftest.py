import pytest

from scans.models import Domain, Zone


@pytest.fixture(autouse=True)
def zone(db):
    zone, _ = Zone.objects.get_or_create(name="test")
    for name in ("a.test", "b.test", "tank.test"):
        Domain.objects.create(name=name, zone=zone, contact=f"holder@{name}")
