"""A late page of a large zone must not cost the reading of all earlier ones."""

import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from classification.api.filters import DomainFilter
from classification.models import Profile
from reports.counts.zone_reader import ZoneReader
from scans.models import Domain

pytestmark = [pytest.mark.full, pytest.mark.django_db]


def profiles_read(plan):
    own = plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0)
    own *= plan.get("Relation Name") == "classification_profile"
    return own + sum(map(profiles_read, plan.get("Plans", ())))


@pytest.mark.parametrize(
    "page",
    [
        lambda after: next(ZoneReader().slices(after=after)),
        lambda after: list(DomainFilter(label=["web.status:ok"]).candidates(after).filter(pk__gt=after).order_by("pk")),
    ],
    ids=["zone_reader", "api"],
)
def test_a_late_page_reads_only_its_own_profiles(page):
    now = timezone.now()
    domains = Domain.objects.bulk_create(Domain(name=f"n{number}.test") for number in range(2000))
    Profile.objects.bulk_create(
        Profile(domain=domain, scanned_at=now, oldest_at=now, labels={"web.status": "ok"}) for domain in domains
    )
    with connection.cursor() as cursor:
        # The plan that PostgreSQL chooses for millions of rows.
        for method in ("nestloop", "hashjoin", "seqscan", "bitmapscan"):
            cursor.execute(f"SET LOCAL enable_{method} = off")
        with CaptureQueriesContext(connection) as queries:
            assert len(page(domains[-11].pk)) == 10
        read = 0
        for query in queries.captured_queries:
            cursor.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) {query['sql']}")
            plans = cursor.fetchone()[0]
            read += profiles_read((json.loads(plans) if isinstance(plans, str) else plans)[0]["Plan"])
    assert read == 10
