"""Each sample reports what it accuses. brand.test and tank.test are always bystanders."""

import io
import json
from contextlib import suppress
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

from abuse.suspicious.lists import read_indicators
from abuse.suspicious.threats import abuse_of
from scans.importers.rows import Unreadable

KIT = "https://alder.test/in?a=1&b=2"
HEADERS = "From: Cert <cert@tank.test>\nTo: abuse@registry.test\nSubject: A report\n\n"


def indicators(content, typed=True):
    if not isinstance(content, str | bytes):
        content = content.as_bytes() if isinstance(content, EmailMessage) else json.dumps(content)
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return list(read_indicators(file, lambda *row: None, typed=typed))


def reported(content):
    by_hand, as_feed = ({each.url or each.host for each in indicators(content, typed)} for typed in (True, False))
    assert by_hand == as_feed
    return by_hand


def mail(text, sender="cert@tank.test", subject="A report", **options):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = sender, "abuse@registry.test", subject
    message.set_content(text, **options)
    return message


XARF = {
    "xarf_version": "4.2.0",
    "reporter": {"org": "Tank", "domain": "tank.test"},
    "source_identifier": "192.0.2.1",
    "type": "brand_infringement",
    "url": KIT,
    "legitimate_site": "https://brand.test/",
}
MISP = {
    "info": "Parcel lure",
    "Tag": [{"name": "tlp:green"}, {"name": 'rsit:fraud="phishing"'}],
    "Attribute": [
        {"type": "link", "value": "https://tank.test/blog"},
        {"type": "domain", "value": "brand.test", "to_ids": False},
        {"type": "email-src", "value": "info@brand.test", "to_ids": True},
    ],
    "Object": [{"name": "url", "Attribute": [{"type": "url", "value": KIT, "to_ids": True}]}],
    "RelatedEvent": [{"Event": {"Attribute": [{"type": "domain", "value": "tank.test"}]}}],
}
STIX = [
    {"type": "indicator", "id": "indicator--1", "pattern": f"[url:value = '{KIT}']", "labels": ["phishing"]},
    {"type": "domain-name", "id": "domain-name--1", "value": "brand.test"},
]


@pytest.mark.parametrize(
    ("content", "abuse"),
    [
        (f"phish_id,url,phish_detail_url\n1,{KIT.replace('&', '&amp;')},https://tank.test/1\n", "phishing"),
        (f'# "id","ioc_value","threat_type","reference"\n"1", "{KIT}", "botnet_cc", "https://tank.test/"\n', "botnet"),
        (f"uuid,type,value,to_ids\n1,url,{KIT},1\n2,link,https://tank.test/,1\n3,domain,brand.test,0\n", ""),
        (f"source.url,feed.url,classification.type\n{KIT},https://tank.test/,c2-server\n", "botnet"),
        (f'"7","2026-01-01 10:00","{KIT}","online","https://tank.test/7/"\n', ""),
        (f"id,reference_url,Malicious link\n1,https://tank.test/1,{KIT}\n", ""),
        (f"{KIT},online,https://tank.test/1\n", ""),
        (f'id,ioc,kind\n1," ""{KIT}""",x\n', ""),
        ({"7": [{"url": KIT, "threat": "malware_download", "urlhaus_link": "https://tank.test/7/"}]}, "malware"),
        ({"data": [{"ioc": KIT, "threat_type": "payload_delivery", "reference": "https://tank.test/"}]}, "malware"),
        ({"url": "https://tank.test/feed", "entries": [{"url": KIT, "category": "Fake shop"}]}, "fake_shop"),
        ({"whitelist": ["brand.test"], "blacklist": [KIT]}, ""),
        ({"response": [{"Event": MISP}]}, "phishing"),
        ({"type": "bundle", "id": "bundle--1", "objects": STIX}, "phishing"),
        (XARF, "impersonation"),
        ({"ReporterInfo": {}, "Report": {"ReportType": "Phishing", "SourceUrl": KIT}}, "phishing"),
        ({"ReporterInfo": {}, "Report": {"ReportType": "malware", "Source": {"URL": KIT}}}, "malware"),
    ],
)
def test_a_feed_gives_its_entry_and_its_kind_of_threat(content, abuse):
    assert reported(content) == {KIT}
    assert abuse_of(indicators(content)[0].threat) == abuse


def test_child_abuse_material_is_never_put_up_for_fetching():
    assert reported(XARF | {"type": "csam"}) == set()


def test_one_json_object_may_be_long():
    assert reported(XARF | {"evidence": [{"payload": "A" * 3_000_000}]}) == {KIT}


@pytest.mark.parametrize(
    "content",
    [
        "[Adblock Plus 2.0]\n! The home of this list is https://tank.test/\n||alder.test^$all,domain=brand.test\n",
        "||alder.test^\n@@||brand.test^\nbrand.test##.banner\ntank.test,brand.test#@#.ad\n/ads/$domain=brand.test\n",
        "||brand.test^\n||alder.test^\n||brand.test^$badfilter\n||tank.test^$removeparam=id\n",
        "# from https://tank.test/\n0.0.0.0 alder.test # imitates brand.test\n",
        "address=/alder.test/0.0.0.0\nserver=/brand.test/192.0.2.1\n",
        'server:\nlocal-zone: "alder.test." always_nxdomain\nlocal-zone: "brand.test." transparent\n',
        "$TTL 60\n@ SOA ns.tank.test. a.tank.test. 1 1 1 1 1\n NS ns.tank.test.\nalder.test CNAME .\n"
        "brand.test CNAME rpz-passthru.\n",
        "alder.test,Used by a botnet,2026-01-01,https://tank.test/manual.txt\n",
        ".alder.test\n",
        "Domain: alder.test\nTarget brand: brand.test\nReporter: cert@tank.test\n",
        "alder.test (imitates brand.test)\n",
        "Hello, alder.test is a fake shop. Write to me at anna@tank.test.\n",
    ],
)
def test_blocklists_and_remarks(content):
    assert reported(content) == {"alder.test"}


@pytest.mark.parametrize("headers", [HEADERS, "Dear abuse team,\n\n"], ids=["mail", "pasted"])
@pytest.mark.parametrize(
    "text",
    [
        f"Please take down {KIT}.",
        f"It is here (see {KIT}), as [this link]({KIT}) shows!",
        "The page hxxps://alder[.]test/in?a=1&b=2, which imitates https://brand.test/login, is live.",
        f"A page imitating our customer brand.test is at {KIT}",
        f"A copy of our official website is at {KIT}",
        f"We found a page impersonating Brand Bank: {KIT}\nLegitimate site:\nhttps://www.brand.test/login",
        f"We look after brand.test and saw this today:\n\n  {KIT}",
        f"Please look at {KIT}\n\n-- \nAnna\nhttps://brand.test/team",
        f"Please look at {KIT}\n\nKind regards,\nAnna\nwww.brand.test",
        f"Please look at this.\n\nThanks,\nAnna\n\nPS: the page is {KIT}",
        f"Please look at {KIT}\nFor more information, see https://brand.test/security",
        f"It has the link https://brand.test/login<{KIT}> in it.",
        "Please look at <https://alder.test/in?\n  a=1&b=2> today.",
        "This page was in a mail that one of our people received https://alder.test/in\n?a=1&b=2",
        "Please look at https://eur01.safelinks.protection.outlook.com/?url=https%3A%2F%2Falder.test%2Fin%3Fa%3D1%26b%3D2&data=5",
        "Please look at https://urldefense.proofpoint.com/v2/url?u=https-3A__alder.test_in-3Fa-3D1-26b-3D2&d=Dw",
        "Please look at https://urldefense.com/v3/__https://alder.test/in?a=1*b=2__;Jg!!abc$",
        "Please look at https://www.google.com/url?sa=D&q=https://alder.test/in?a%3D1%26b%3D2&usg=1",
        "See below.\n\nRegards\nAnna\n\n---- Forwarded message ----\nFrom: Bank <info@brand.test>\nTo: a@tank.test\n"
        f"Received: from mx.tank.test\n  by mx.brand.test\n\n> Sign in now at {KIT}\n> Or visit https://brand.test/a",
    ],
)
def test_a_letter_reports_only_what_it_accuses(headers, text):
    assert reported(headers + text + "\n") == {KIT}


def test_brackets_that_belong_to_a_url_stay_and_a_listed_name_counts():
    text = "Take down https://alder.test/a_(b), and also beech.test.\n- cedar.test\nOur ticket: https://tank.test/7"
    assert reported(HEADERS + text) == {"https://alder.test/a_(b)", "beech.test", "cedar.test"}


def test_a_pasted_mail_may_lack_the_blank_line():
    assert reported(f"{HEADERS.rstrip()}\n{KIT}\n") == {KIT}


def test_a_holder_may_report_their_own_site():
    assert reported(mail(f"Our site was hacked: {KIT}", sender="me@alder.test")) == {KIT}
    assert reported(mail("Read our news at https://tank.test/news")) == set()


def test_the_subject_counts_when_the_text_names_nothing():
    assert reported(mail("Please act.", subject="Phishing on alder.test")) == {"alder.test"}
    assert reported(mail(KIT, subject="Phishing: brand.test")) == {KIT}


@pytest.mark.parametrize("cte", ["quoted-printable", "base64", "8bit"])
def test_transfer_encodings(cte):
    url = f"https://bücher.test/{'a' * 90}?x=3D"
    message = mail(f"Grüße, bitte sperren: {url}\n", cte=cte, charset="iso-8859-1")
    assert reported(message) == {url.replace("bücher", "xn--bcher-kva")}


def test_a_forwarded_lure_gives_the_target_of_its_link():
    lure = mail("Sign in at https://brand.test/login", sender="Bank <info@brand.test>")
    lure.add_alternative(
        f'<html xmlns="http://tank.test"><img src="https://brand.test/logo.png"><a href="{KIT.replace("&", "&amp;")}">'
        'https://brand.test/login</a><p><a href="https://tank.test/p">Privacy</a></p></html>',
        subtype="html",
    )
    message = mail("I got this.\n-- \nhttps://tank.test/anna")
    message.add_attachment(lure)
    assert reported(message) == {KIT}


def test_attached_lists_count_and_xarf_alone_when_there_is_one():
    message = mail("Also https://beech.test/x")
    message.add_attachment(f"url,reference\n{KIT},https://brand.test/\n", subtype="csv", filename="list.csv")
    assert reported(message) == {KIT, "https://beech.test/x"}
    message.add_attachment(json.dumps(XARF).encode(), "application", "json", filename="xarf.json")
    assert reported(message) == {KIT}


def test_a_mail_of_endless_parts_is_refused():
    nested = "".join(f"Content-Type: multipart/mixed; boundary=b{n}\n\n--b{n}\n" for n in range(2000))
    with pytest.raises(Unreadable, match="too many parts"):
        indicators(HEADERS.rstrip() + "\n" + nested)


PIECES = [
    *"\n\n <>()[]=;*\0é",
    *("a.test", "https://", "--b\n", "Content-Type: ", "text/html", "message/rfc822", "multipart/mixed; boundary=b"),
    *("; charset=", "; name*=", "utf-16", "x''%ff", "Content-Transfer-Encoding: base64\n", "=?x?b?", "<a href=", "{"),
]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_mail_is_read_or_refused(rest):
    with suppress(Unreadable):
        assert all(each.url.isascii() for each in indicators(HEADERS.rstrip() + "\n" + rest))
