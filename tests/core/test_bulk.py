from django.utils import timezone

from core import bulk
from scans.models import Certificate


def test_long_values_are_spread_over_statements_and_all_arrive(db, django_assert_num_queries):
    rows = [(str(n), bytes([n]) * 300_000, timezone.now()) for n in range(5)]
    with django_assert_num_queries(3):
        returned = bulk.insert(Certificate, ["sha256", "der", "collected_at"], rows, returning="sha256")
    assert sorted(returned) == [(row[0],) for row in rows]
    assert [bytes(each.der) for each in Certificate.objects.order_by("pk")] == [row[1] for row in rows]
