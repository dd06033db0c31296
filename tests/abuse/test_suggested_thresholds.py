from collections import Counter

import pytest
from django.utils import timezone

from abuse.models import Case, CaseSignal
from abuse.suggested_thresholds import Suggestion, suggest
from scans.models import Domain


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        ({(95, "confirmed"): 19}, None),
        ({(95, "confirmed"): 18, (72, "dismissed"): 2}, Suggestion(0.7, False, 90)),
        ({(95, "confirmed"): 20, (80, "dismissed"): 9, (75, "confirmed"): 2}, Suggestion(0.81, True, 100, 9, 2)),
        ({(95, "confirmed"): 5, (80, "dismissed"): 30}, Suggestion(None)),
        ({(95, "confirmed"): 20, (60, "confirmed"): 10}, Suggestion(0.6, True, 100)),
        ({(95, "confirmed"): 200, (60, "confirmed"): 1, (65, "dismissed"): 9}, Suggestion(0.7, False, 100)),
    ],
)
def test_the_lowest_threshold_with_nine_in_ten_confirmed(verdicts, expected):
    assert suggest(Counter(verdicts), 0.7) == expected


@pytest.mark.django_db
def test_the_precision_page_suggests_it(admin_client):
    for number, (score, verdict) in enumerate([(0.9, "confirmed")] * 20 + [(0.819, "dismissed")] * 5):
        domain = Domain.objects.create(name=f"d{number}.test")
        case = Case.objects.create(domain=domain, problem="scam", deadline=timezone.now())
        CaseSignal.objects.create(case=case, name="scam", score=score, verdict=verdict)
    text = admin_client.get("/admin/abuse/case/precision/").text
    assert "Raise it to <strong>0.82</strong>" in text
    assert "spared 5 dismissed cases, and missed 0" in text
