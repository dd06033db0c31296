"""What a browser made of one domain's page may show another domain, or a reported URL."""

import time

import pytest
from django.core.management import call_command

from classification.reported_urls import stored_content
from scans import screenshots, warc
from scans.models import Capture, Domain, Screenshot
from scans.probes.contract import Document
from scans.probes.render.facts import Frame, RenderFacts, Rendering, stored_url

pytestmark = pytest.mark.usefixtures("db", "content_store")


def store(name, shown, seconds_ago, **details):
    domain, _ = Domain.objects.get_or_create(name=name)
    at = round(time.time() - seconds_ago, 3)
    page = Rendering(f"https://{name}/", "rendered", at=at, final_url=shown, **details)
    urls = [*page.document_urls, stored_url("screenshot", shown), stored_url("thumbnail", shown)]
    documents = [Document(url, 200, (), b"seen", fetched_at=at) for url in urls]
    warc.index(warc.write_file([warc.DomainDocument(domain.pk, name, each) for each in documents]))
    screenshots.index({domain.pk: RenderFacts((page,))})
    return domain


def test_erasing_a_domain_removes_the_pictures_of_pages_that_frame_it():
    Domain.objects.create(name="inner.test")
    store("outer.test", "https://outer.test/", 9, frames=(Frame("https://www.inner.test/", 1),))
    other = store("other.test", "https://other.test/", 8, frames=(Frame("https://winner.test/", 1),))
    call_command("erase", "inner.test")
    assert [each.domain for each in Screenshot.objects.all()] == [other]
    assert [each.url for each in Capture.objects.exclude(domain=other)] == ["urn:rendered:https://outer.test/"]
    assert Capture.objects.filter(domain=other).count() == 4


def test_a_reported_pages_rendering_is_hidden_when_the_facts_no_longer_name_it():
    store("shop.test", "https://shop.test/", 9)
    shop = store("shop.test", "https://landing.test/first-visit", 8, main=False)
    shown = {each.url.split(":", 2)[2] for each in stored_content(shop.pk, hide_reported=True)}
    assert shown == {"https://shop.test/"}
    assert len(stored_content(shop.pk, hide_reported=False)) == 6
