"""Making an opt-out."""

import pytest
from lxml import html

from frontier.models import OptOut
from scans.opt_outs import OptOutList
from tests.core.test_csv_export import log_in

ADD = "/admin/frontier/optout/add/"
WHO = {"asked_by": "its holder", "reason": "asked"}


@pytest.mark.parametrize(
    ("typed", "stored"),
    [("https://www.shop.test/basket", "shop.test"), ("WWW.new.test", "new.test"), ("www.test", "www.test")],
)
def test_a_www_host_stands_for_its_domain(admin_client, add_domains, typed, stored):
    add_domains("shop.test")
    admin_client.post(ADD, {"domain": typed} | WHO)
    assert OptOut.objects.get().domain == stored
    assert OptOutList().covers("web", stored, "")


@pytest.mark.parametrize(
    ("field", "typed", "question"),
    [
        ("domain", "test", "whole zone"),
        ("domain", "*.city.test", "whole zone"),
        ("domain", "co.uk", "whole zone"),
        ("domain", "https://blog.shop.city.test/", "shop.city.test itself will still be scanned"),
        ("network", "0.0.0.0/0", "every IPv4 address"),
        ("network", "2000::/3", "very large network"),
    ],
)
def test_a_doubtful_opt_out_is_asked_about_first(admin_client, add_domains, field, typed, question):
    add_domains("shop.city.test")
    given = {field: typed} | WHO
    page = admin_client.post(ADD, given | {"confirmed": "something else"})
    assert question in page.text
    assert not OptOut.objects.exists()
    (answer,) = html.fromstring(page.content).xpath("//input[@name='confirmed'][not(@checked)]/@value")
    admin_client.post(ADD, given | {"confirmed": answer})
    opt_out = OptOut.objects.get()
    assert getattr(opt_out, field) == answer
    edited = admin_client.post(f"/admin/frontier/optout/{opt_out.pk}/change/", {field: answer} | WHO | {"reason": "x"})
    assert edited.status_code == 302


def test_an_auditor_reads_an_opt_out(client, db):
    opt_out = OptOut.objects.create(domain="shop.test", **WHO)
    log_in(client, "auditor")
    assert "its holder" in client.get(f"/admin/frontier/optout/{opt_out.pk}/change/").text
