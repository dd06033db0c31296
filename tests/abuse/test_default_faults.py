from importlib import import_module
from types import SimpleNamespace

import pytest
from django.db import connection

from abuse.faults import find_faults
from abuse.models import Fault, NoticeSettings
from scans.probes.dns.facts import Dnssec
from tests.support.sites import (
    BAKERY,
)

migration = import_module("classification.migrations.0003_bad_signature_is_a_fault")
RELEASED = sorted(migration.FORMER_DEFAULT)


def test_a_bad_signature_is_a_fault_by_default(scan_site):
    scan_site("a.test", BAKERY, dnssec=Dnssec("bogus", "www has no signature."))
    find_faults()
    assert Fault.objects.get().code == "dnssec.bad_signature"


@pytest.mark.parametrize(
    ("before", "added"),
    [(RELEASED, True), (RELEASED[::-1], True), (RELEASED[1:], False), ([*RELEASED, "tls.expired"], False), ([], False)],
)
def test_an_upgrade_extends_the_default_and_keeps_an_admins_choice(db, before, added):
    NoticeSettings.objects.update(fault_codes=before)
    then = SimpleNamespace(get_model=lambda *_: NoticeSettings)  # the model was in another app at that time
    migration.extend_default(then, SimpleNamespace(connection=connection))
    assert set(NoticeSettings.objects.get().fault_codes) == {*before, *(["dnssec.bad_signature"] if added else [])}
