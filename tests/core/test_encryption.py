import io
import re
import stat

import pytest
from django.apps import apps
from django.core.exceptions import FieldError, ImproperlyConfigured
from django.core.management import CommandError, call_command
from django.db import connection, models

from abuse.models import Feed, Recipient
from core.encryption import WrongKey, key_file
from core.fields import EncryptedField
from core.models import Alarm
from core.stored_secrets import check_secrets
from crawlerproject import environment
from crawlerproject.checkup import run_check
from scans.importers.fetching import fetch_due
from scans.models import Source

pytestmark = pytest.mark.django_db
ADDRESS = "postgresql://reader:hunter2@registry.test/names"


@pytest.fixture
def stored(settings, tmp_path):
    settings.ZONEWATCH_HOME = tmp_path
    Source.objects.create(name="Registry", address=ADDRESS, every_minutes=60)
    Feed.objects.create(name="Feed", address="https://feed.test/hunter2", header="Key: hunter2", every_minutes=60)
    Recipient.objects.create(name="MISP", format="misp", url="https://misp.test/", secret="hunter2")


@pytest.fixture(params=["is missing", "does not fit"])
def problem(request, stored, settings):
    """Takes the key away, as on a second machine or after a restore without it."""
    key_file().unlink()
    if request.param == "does not fit":
        settings.ZONEWATCH_ENCRYPTION_KEYS = ["w" * 32]
    return request.param


def output_of(*arguments):
    call_command(*arguments, stdout=(output := io.StringIO()))
    return output.getvalue()


def test_neither_the_database_nor_a_dump_holds_a_secret(stored):
    Recipient.objects.update(secret="hunter2 again")
    with connection.cursor() as cursor:
        for model in (Source, Feed, Recipient):
            cursor.execute(f"SELECT * FROM {model._meta.db_table}")
            assert "hunter2" not in str(cursor.fetchall())
    assert "hunter2" not in output_of("dumpdata", "scans.source", "abuse.feed", "abuse.recipient")
    assert (Source.objects.get().address, Source.objects.get().header) == (ADDRESS, "")
    assert Recipient.objects.get().secret == "hunter2 again"
    assert stat.S_IMODE(key_file().stat().st_mode) == 0o600


def test_every_field_that_is_named_like_a_secret_is_encrypted():
    ours = [model for model in apps.get_models() if not model.__module__.startswith(("django", "allauth"))]
    for field in (field for model in ours for field in model._meta.fields):
        if isinstance(field, models.CharField | models.TextField) and re.search("secret|password|api_key", field.name):
            assert isinstance(field, EncryptedField), field


def test_a_secret_cannot_be_searched():
    with pytest.raises(FieldError):
        Recipient.objects.filter(secret__startswith="h")


def test_a_ciphertext_is_not_taken_as_input(stored, admin_client):
    form = {"name": "Mine", "format": "misp", "url": "https://mine.test/", "ground": "x"}
    form["secret"] = Source.objects.values_list("address", flat=True).get()
    assert "not its encrypted form" in admin_client.post("/admin/abuse/recipient/add/", form).text


def test_without_the_key_the_error_says_so(problem, admin_client):
    check = run_check("Secrets", check_secrets)
    assert check.status == "FAILED" and problem in check.detail
    with pytest.raises(CommandError, match=problem):
        call_command("secrets")
    page = admin_client.get(f"/admin/scans/source/{Source.objects.get().pk}/change/")
    assert page.status_code == 503 and problem in page.text
    assert {admin_client.get(path).status_code for path in ("/admin/", "/admin/scans/source/")} == {200}


def test_without_the_key_nothing_is_stored_under_another(problem):
    with pytest.raises(WrongKey, match=problem):
        Recipient.objects.create(name="Other", format="misp", url="https://misp.test/", secret="new")
    assert not key_file().exists()


def test_without_the_key_a_fetch_raises_an_alarm_and_stays_due(problem):
    due_at = Source.objects.get().due_at
    fetch_due(Source.objects.all(), pytest.fail, use_network=True)
    assert problem in Alarm.objects.get().message
    assert Source.objects.get().due_at == due_at


def test_secrets_whose_key_is_lost_can_be_given_up_and_entered_again(problem):
    assert 'the address of the import source "Registry"' in output_of("secrets", "--forget")
    assert not Source.objects.get().enabled and not Recipient.objects.get().active
    Source.objects.update(address=ADDRESS)
    assert Source.objects.get().address == ADDRESS


def test_forgetting_keeps_what_can_be_read(stored):
    assert output_of("secrets", "--forget").startswith("Secrets: 4 stored")


def test_the_key_can_be_changed(stored, settings):
    old = key_file().read_text()
    settings.ZONEWATCH_ENCRYPTION_KEYS = ["n" * 32, old]
    call_command("secrets", "--rotate")
    settings.ZONEWATCH_ENCRYPTION_KEYS = ["n" * 32]
    assert check_secrets().startswith("4 stored") and Feed.objects.get().header == "Key: hunter2"
    settings.ZONEWATCH_ENCRYPTION_KEYS = [old]
    with pytest.raises(WrongKey):
        check_secrets()


def test_a_short_key_stops_start_up(monkeypatch):
    monkeypatch.setenv("ZONEWATCH_ENCRYPTION_KEY", "hunter2")
    with pytest.raises(ImproperlyConfigured, match="ZONEWATCH_ENCRYPTION_KEY"):
        environment.keys("ENCRYPTION_KEY")
