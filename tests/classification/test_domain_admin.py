import pytest
from django.contrib.auth.models import Permission

from classification import search
from demo.practice import PracticeDomain, PracticeMail, html
from scans.models import Capture, Domain

LIST = "/admin/scans/domain/"
HOSTILE = "<script>alert(1)</script>"


@pytest.fixture
def scanned(scanner, practice):
    mail = [PracticeMail(banner=f"220 {HOSTILE} ESMTP Exim 4.96\r\n".encode())]
    practice.add(
        PracticeDomain("shop.test", dnssec="signed", mail=mail, pages={"/": html(HOSTILE)}, headers=[("X", HOSTILE)]),
        PracticeDomain("xn--bcher-kva.test", dnssec="expired", cert="expired"),
    )
    scanner.scan("shop.test", "xn--bcher-kva.test")
    Domain.objects.filter(name="shop.test").update(contact="holder@shop.test")
    return Domain.objects.get(name="shop.test")


def listed(client, query):
    return [domain.name for domain in client.get(LIST + query).context["cl"].result_list]


def test_the_list_searches_and_filters(admin_client, scanned, monkeypatch):
    shop, books = ["shop.test"], ["xn--bcher-kva.test"]
    for query, names in {
        "": shop + books,
        "?q=HOP": shop,
        "?q=https://www.shop.test/basket": shop,
        "?q=Bücher.test": books,
        "?label=tls.status:expired": books,
        "?label=mail.starttls:true&label=mail.software_version:4.96": shop,
        "?label=web.redirects:0&label=dns.dnssec:secure": shop,
        "?label_name=mail.software&label_value=exim": shop,
        "?finding=dnssec.expired_signature": books,
        "?finding=dnssec.expired": [],
        "?label=web.title:x": [],
        "?label=%00&zone=x&q=%00": [],
    }.items():
        assert listed(admin_client, query) == names, query
    monkeypatch.setattr(search, "_SMALL", 0)
    assert [listed(admin_client, f"?q={text}") for text in ("sho", "hop", "*hop")] == [shop, [], shop]


def test_a_large_zones_filtered_list_reaches_every_row(admin_client, monkeypatch):
    monkeypatch.setattr(search, "_SMALL", 0)
    monkeypatch.setattr("classification.admin.domains._COUNT_AHEAD", 60)
    names = [f"n{number:03}.test" for number in reversed(range(170))]
    Domain.objects.bulk_create(Domain(name=name, registrar="R") for name in names)

    assert [name for page in range(1, 5) for name in listed(admin_client, f"?registrar=R&p={page}")] == names
    assert listed(admin_client, "") == listed(admin_client, "?registrar=R&q=n") == sorted(names)[:50]
    first, last = (admin_client.get(f"{LIST}?registrar=R&p={page}").text for page in (1, 4))
    assert "Counting stopped at 60," in first
    assert "order in which the domains were added" in first
    assert "Counting stopped" not in last
    assert "170 domains" in last


def test_the_page_keeps_crawled_text_as_text(admin_client, scanned):
    page = admin_client.get(f"{LIST}{scanned.pk}/change/").text
    assert HOSTILE not in page
    assert page.count("&lt;script&gt;alert(1)") >= 3
    assert "holder@shop.test" in page
    download = admin_client.get(f"{LIST}{scanned.pk}/content/{Capture.objects.filter(domain=scanned).first().pk}/")
    assert download["Content-Disposition"].startswith("attachment")
    assert b"<title>" in download.content


def test_a_finding_has_its_title(admin_client, scanned):
    assert "Expired signature." in admin_client.get(f"{LIST}xn--bcher-kva.test/change/").text


def test_a_reader_sees_no_contact(client, django_user_model, scanned):
    reader = django_user_model.objects.create(username="reader", is_staff=True)
    reader.user_permissions.set(Permission.objects.filter(codename__in=["view_domain", "change_domain"]))
    client.force_login(reader)
    assert "holder@" not in client.get(f"{LIST}{scanned.pk}/change/").text
    assert client.get(f"{LIST}{scanned.pk}/edit/").status_code == 403


def test_an_admin_corrects_a_contact(admin_client, scanned):
    admin_client.post(f"{LIST}{scanned.pk}/edit/", {"contact": "new@shop.test"})
    assert Domain.objects.get(pk=scanned.pk).contact == "new@shop.test"


def test_a_gap_in_the_ids_does_not_make_a_zone_large(db, monkeypatch):
    monkeypatch.setattr(search, "_SMALL", 2)
    first = Domain.objects.create(name="first-shop.test")
    Domain.objects.create(pk=first.pk + 100, name="second-shop.test")
    assert search.by_name(Domain.objects.all(), "shop").count() == 2
    Domain.objects.create(name="third-shop.test")
    assert not search.by_name(Domain.objects.all(), "shop").exists()
