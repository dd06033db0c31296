import pytest

from tests.support.dns_facts import TIMEOUT, codes, dns_facts, judge, ok


@pytest.mark.parametrize(
    ("texts", "strength"),
    [
        (["v=STSv1; id=20300101T00;"], "announced"),
        (["v=STSv1; id=2030-01-01"], "invalid"),
        (["v=STSv1; id=1", "v=STSv1; id=2"], "invalid"),
        (["v=spf1 -all"], "absent"),
    ],
)
def test_strength(texts, strength):
    result = judge("mail_mta_sts", dns_facts(mta_sts=ok(*texts)))
    assert result.labels == {"mail.mta_sts": strength}
    assert codes(result) == ({"mail.mta_sts_invalid"} if strength == "invalid" else set())


def test_a_timeout_is_not_absence():
    assert judge("mail_mta_sts", dns_facts(mta_sts=TIMEOUT)).status == "skipped"
