from datetime import UTC, datetime, timedelta

import pytest

from classification.classifiers.tls_expiry import classify
from classification.inputs import Subject
from classification.results import NotApplicable
from tests.classification.classifiers.web_facts import secured

END = datetime(2030, 3, 1, tzinfo=UTC)


@pytest.mark.parametrize(("life", "left", "warned"), [(90, 13, 1), (90, 15, 0), (6, 3, 0), (6, 0.5, 1)])
def test_the_warning_comes_when_renewal_is_overdue(life, left, warned):
    web = secured(not_before=END - timedelta(life), not_after=END)
    result = classify(web, Subject("a.test", END - timedelta(left)))
    assert (result.expires, len(result.findings)) == ("2030-03-01", warned)


def test_a_malformed_certificate_has_no_last_day():
    with pytest.raises(NotApplicable):
        classify(secured(), Subject("a.test", END))
