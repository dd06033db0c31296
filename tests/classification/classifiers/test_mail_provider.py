import pytest

from tests.support.dns_facts import TIMEOUT, dns_facts, host, judge


@pytest.mark.parametrize(
    ("mail", "provider"),
    [
        (["shop-test.mail.protection.outlook.com", "backup.other.test"], "Microsoft"),
        (["mx1.post.test"], "post.test"),
        (["mail.shop.test"], "self-hosted"),
        (["alias.shop.test"], "Google"),
    ],
)
def test_provider(mail, provider):
    hosts = {"alias.shop.test": host("192.0.2.1", aliases=("aspmx.l.google.com",))}
    assert judge("mail_provider", dns_facts(mail=mail, hosts=hosts)).labels == {"mail.provider": provider}


def test_no_mail_differs_from_a_timeout():
    assert judge("mail_provider", dns_facts(mail=["."])).status == "absent"
    assert judge("mail_provider", dns_facts(records={"MX": TIMEOUT})).status == "skipped"
