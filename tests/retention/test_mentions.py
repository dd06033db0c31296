"""An erased name goes from free text, and nothing else does."""

import pytest

from core.audit import audit
from core.models import AuditEntry
from retention.erasure import erase
from retention.holding import Subject
from retention.mentions import without_name
from scans.models import Import
from tests.retention import store

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("gone.test", "Gone.test (everything)", "(erased) (everything)"),
        ("gone.test", "a.test, https://www.gone.test:8/x?y, b.test", "a.test, (erased), b.test"),
        ("gone.test", "holder@gone.test: 'a_b..gone.test'.", "(erased): '(erased)'."),
        ("gone.test", "/exports/gone.test and s3://bucket/gone.test", "/exports/(erased) and s3://bucket/(erased)"),
        ("gone.test", "notgone.test not-gone.test gone.test.nl", "notgone.test not-gone.test gone.test.nl"),
        ("xn--bcher-kva.test", "www.bücher.test or xn--bcher-kva.test", "(erased) or (erased)"),
    ],
)
def test_only_the_name_and_what_lies_under_it_is_replaced(name, text, expected):
    assert without_name(Subject(store.domain(name)), text) == expected


def test_the_audit_trail_keeps_who_did_what_and_loses_the_name():
    audit("officer", "data downloaded", "gone.test")
    audit("officer", "data downloaded", "notgone.test")
    erase(store.domain("gone.test"), "officer", opt_out=True)
    details = AuditEntry.objects.filter(actor="officer").order_by("pk").values_list("detail", flat=True)
    assert list(details[:2]) == ["(erased)", "notgone.test"] and "gone.test" not in details[2]


def test_an_imports_other_bad_rows_stay():
    others = [[2, "'notgone.test' has a bad date"], [9, "'a b' is not a name"]]
    Import.objects.create(bad_rows=[others[0], [5, "'gone.test' has a bad date"], others[1]])
    assert erase(store.domain("gone.test"), "officer").removed["content"] == {"bad rows of imports": 1}
    assert Import.objects.get().bad_rows == others
