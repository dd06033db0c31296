"""What a user sees of an installation, as plain data. The release and today's code both run this.

It names no module, model or admin URL of ours, so that it keeps working when they move.
"""

import hashlib
import io
import json
import sys
import zipfile
from collections import Counter, deque
from pathlib import Path
from urllib.parse import urljoin, urlsplit

PASSWORD = "a long enough password"
_LISTS = ("domains", "records", "imports", "runs", "crawls", "crawls/1/pages")
_PAGES_OF_A_KIND = 2


def command(*arguments):
    from django.core.management import call_command

    call_command(*arguments, stdout=(output := io.StringIO()))
    return output.getvalue()


def _client(**options):
    from django.test import Client

    return Client(SERVER_NAME="localhost", **options)


def _api(token, names):
    client = _client(headers={"Authorization": f"Bearer {token}"})
    paths = [
        *_LISTS,
        *(f"domains/{name}/history" for name in names),
        "records?label=dns.dnssec:bogus",
        "records?finding=dns.lame_server",
        "counts?measure=dns.dnssec",
        "counts?measure=findings&on=2025-06-02",
        "map/object?kind=domain&name=harbour-joinery.test",
        "map/hubs",
    ]
    answers = {}
    for path in paths:
        response = client.get(f"/api/v1/{path}")
        assert response.status_code == 200, f"{path}: {response.status_code} {response.content}"
        answers[path] = response.json()
    return answers


def _admin_pages(username):
    """Follows the admin's links, and gives the status and text of a few pages of each kind."""
    from django.contrib.auth import authenticate
    from django.urls import resolve
    from lxml import html

    client = _client()
    client.force_login(authenticate(username=username, password=PASSWORD))
    waiting, kinds, pages = deque(["/admin/"]), Counter(), {}
    while waiting:
        path = urlsplit(url := waiting.popleft()).path
        if path in pages or not path.startswith("/admin/") or path.endswith(("/add/", "/delete/", "/history/")):
            continue
        kinds[route := resolve(path).route] += 1
        if kinds[route] > _PAGES_OF_A_KIND:
            continue
        response = client.get(url, follow=True)
        pages[path] = {"status": response.status_code, "text": "", "ticked": []}
        if response["Content-Type"].startswith("text/html"):
            document = html.fromstring(response.content)
            pages[path]["text"] = " ".join(" ".join(document.xpath("//text() | //input/@value")).split())
            pages[path]["ticked"] = document.xpath("//input[@checked]/@value")
            links = (urlsplit(urljoin(path, link)) for link in document.xpath("//a/@href"))
            waiting += [link.geturl() for link in links if not link.netloc]
    return pages


def _rights():
    from django.contrib.auth.models import User

    # Without the app's label, which changes when a model moves.
    return {
        user.username: sorted(right.partition(".")[2] for right in user.get_all_permissions())
        for user in User.objects.filter(username__in=["night-shift", "one-right"])
    }


def _periodic_tasks():
    from celery import current_app
    from django_celery_beat.models import PeriodicTask

    current_app.loader.import_default_modules()
    return {
        entry.name: {"every": str(entry.interval), "enabled": entry.enabled, "known": entry.task in current_app.tasks}
        for entry in PeriodicTask.objects.all()
    }


def row_counts():
    from django.db import connection

    counts = {}
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names(cursor):
            cursor.execute(f'SELECT count(*) FROM "{table}"')
            counts[table] = cursor.fetchone()[0]
    return counts


def exported_rows(folder):
    """By table: the domain of each row, or None where the table has no such column."""
    from pyarrow import parquet

    rows = {}
    for path in sorted(Path(folder).glob("*/*/*.parquet")):
        table = parquet.ParquetFile(path).read()
        names = table["domain"].to_pylist() if "domain" in table.column_names else [None] * len(table)
        rows.setdefault(path.parts[-3], []).extend(names)
    return rows


def downloaded_content(path):
    """The hash of each page, asset and certificate in the ZIP file of a domain's data."""
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith((".json", ".jsonl"))]
        return sorted(hashlib.sha256(archive.read(name)).hexdigest() for name in names)


def look(token, scanned):
    """Looking writes a session and may count the zone again, so the rows are counted first."""
    return {
        "rows": row_counts(),
        "domains": command("domains").split(),
        "tokens": command("token", "list").splitlines(),
        "records": {name: json.loads(command("show", name, "--json")) for name in scanned},
        "api": _api(token, scanned),
        "rights": _rights(),
        "periodic_tasks": _periodic_tasks(),
        "statistics": _client().get("/statistics/").status_code,
        "admin": _admin_pages("admin"),
    }


if __name__ == "__main__":
    from tests.support.clock import follow_test_clock

    follow_test_clock()

    import django

    django.setup()
    command("domains")  # any command migrates first
    print(json.dumps(look(sys.argv[1], sys.argv[2:])))
