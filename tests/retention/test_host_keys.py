"""An erasure finds by indexes what was stored about a domain under other names."""

from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection

from abuse.hunting import index
from abuse.hunting.indicators import Indicator
from abuse.models import IndexedPage
from classification.models import Profile
from reports.map import recording
from reports.map.extraction import MAIL_SERVER, MapUpdate, NodeKey, SeenNode
from reports.models import MapObject
from retention import erasure
from retention.purge import purge
from scans import observations, warc
from scans.models import Capture, Certificate, CertificateName, Domain, SharedMeasurement
from tests.retention import store
from tests.retention.store import ago

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]
MIGRATIONS = (
    "scans.migrations.0012_revisits",
    "scans.migrations.0013_host_keys",
    "abuse.migrations.0017_foreign_hosts",
    "classification.migrations.0008_foreign_hosts",
    "reports.migrations.0006_host_keys",
)


def keep_page_of(host, owner):
    """Stores for the owner all that a scan leaves of a page on this host."""
    url, now = f"https://{host}:8443/", ago()
    warc.index(warc.write_file([store.page(owner, now, url)]))
    store.label(owner, now, "A title", url)
    index.store({owner.pk: [index.PageEntry("", url, now, [Indicator("analytics", "UA-1")])]})
    store.certificate(owner.name, f"*.{host}")
    observations.SharedStore("web", now).remember([(host, "robots", b"reply")])
    recording.write(MapUpdate({NodeKey(host, MAIL_SERVER, "dns"): SeenNode(now, now)}))


def counts():
    models = (Capture, IndexedPage, Certificate, MapObject)
    return {Profile.objects.filter(quoted_at__isnull=False).count(), *(model.objects.count() for model in models)}


def migrate_again():
    """Empties the keys, as the release left them, and fills them as the migrations do."""
    for model in (Capture, IndexedPage, Profile):
        model.objects.update(foreign_host=None)
    for model in (SharedMeasurement, MapObject):
        model.objects.update(host_key=None)
    CertificateName.objects.all().delete()
    for name in MIGRATIONS:
        import_module(name).fill(apps, connection.schema_editor())


@pytest.mark.parametrize("upgraded", [False, True])
def test_copies_are_found_for_domains_that_lead_to_it_or_lie_above_it(upgraded):
    gone = store.domain("gone.shop.test")
    store.domain("own.gone.shop.test")
    keep_page_of("www.gone.shop.test", store.domain("alias.test"))
    keep_page_of("gone.shop.test", store.domain("shop.test"))
    for number, host in enumerate(("gone-too.shop.test", "gone.shop.test.example", "own.gone.shop.test")):
        keep_page_of(host, store.domain(f"other-{number}.test"))
    if upgraded:
        migrate_again()
    assert counts() == {5}
    assert erasure.erase(gone, "test").finished_at
    assert counts() == {3} and not Capture.objects.exclude(domain__name__startswith="other").exists()
    assert CertificateName.objects.count() == 6
    assert {each.host for each in SharedMeasurement.objects.all()} == {"gone-too.shop.test", "gone.shop.test.example"}


def test_a_certificate_that_cannot_be_parsed_goes_if_the_name_is_in_it():
    observations.store_certificates({"1": b"junk gone.test", "2": b"junk kept.test"})
    erasure.erase(store.domain("gone.test"), "test")
    assert Certificate.objects.get().pk == "2"


@pytest.mark.skipif(connection.vendor != "sqlite", reason="it counts the steps of SQLite's virtual machine")
def test_the_databases_work_does_not_grow_with_the_number_of_other_domains():
    def steps_with(others):
        for number in range(Domain.objects.count(), others):
            keep_page_of(f"www.site-{number}.test", store.domain(f"site-{number}.test"))
        purge("test")
        gone = store.domain(f"gone-{others}.test")
        keep_page_of(gone.name, gone)
        steps = []
        connection.connection.set_progress_handler(lambda: steps.append(1), 1)
        try:
            erasure.erase(gone, "test")
        finally:
            connection.connection.set_progress_handler(None, 1)
        return len(steps)

    few = steps_with(5)
    assert steps_with(65) < few + 150  # reading one table would take three steps or more for each row
