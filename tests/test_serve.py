import json
import socket
from contextlib import closing
from textwrap import dedent
from urllib.parse import urlsplit

import psycopg2
import pytest
from django.core.exceptions import ImproperlyConfigured
from lxml import html

from crawlerproject import environment
from demo.practice import PracticeDomain
from tests.support.servers import wait_until
from tests.support.site import Site

PUBLIC = "https://crawler.registry.test"


def test_serve_behind_tls(installation):
    installation.env |= {"ZONEWATCH_PUBLIC_URL": f"{PUBLIC}:443/", "ZONEWATCH_LOG_FORMAT": "json"}
    assert "no issues (0 silenced)" in installation.run("check", "--deploy", "--fail-level", "WARNING").stdout
    site = Site(installation)
    proxied = {"Host": "crawler.registry.test", "X-Forwarded-Proto": "https", "Origin": PUBLIC}

    assert site.url.startswith("http://127.0.0.1:")
    assert site.get("/admin/").headers["Location"] == f"{PUBLIC}/admin/"
    assert [site.get(path).status_code for path in ("/healthz", "/readyz", "/metrics")] == [200, 200, 401]
    with socket.create_connection(("127.0.0.1", urlsplit(site.url).port)) as probe:
        probe.sendall(b"HEAD /healthz HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")
        head, _, body = probe.makefile("rb").read().partition(b"\r\n\r\n")
    assert (head.split()[1], body) == (b"200", b"")
    assert site.get("/about/", headers=proxied | {"Host": "other.test"}).status_code == 400
    for path in ("/admin/login/", "/about/", "/api/v1/docs"):
        page = site.get(path, headers=proxied)
        assert "max-age=31536000" in page.headers["Strict-Transport-Security"]
        files = html.fromstring(page.text).xpath("//link[@rel='stylesheet']/@href | //script/@src")
        assert {site.get(file, headers=proxied).status_code for file in files} == {200}
    assert site.log_in(headers=proxied | {"Origin": "https://other.test"}).status_code == 403
    logged_in = site.log_in(headers=proxied)
    assert {cookie.name for cookie in logged_in.cookies if cookie.secure} == {"sessionid", "csrftoken", "known_browser"}

    site.process.terminate()
    assert site.process.wait(30) == 0
    records = [json.loads(line) for line in site.process.err.read_text().splitlines() if line.startswith("{")]
    assert any("other.test" in record["message"] for record in records)


@pytest.mark.parametrize(
    "value", ["crawler.test", "https://crawler.test/path", "https://u@crawler.test", "https://a:b"]
)
def test_a_bad_public_url_stops_start_up(monkeypatch, value):
    monkeypatch.setenv("ZONEWATCH_PUBLIC_URL", value)
    with pytest.raises(ImproperlyConfigured, match="ZONEWATCH_PUBLIC_URL"):
        environment.origin("PUBLIC_URL")


@pytest.mark.full
def test_real_beat_and_worker_follow_a_schedule_edit(cluster, practising, practice, redis):
    def scans():
        with closing(psycopg2.connect(cluster.env["ZONEWATCH_DATABASE_URL"])) as database, database.cursor() as cursor:
            cursor.execute("SELECT kind, count(*) FROM scans_observation GROUP BY kind")
            return dict(cursor.fetchall())

    def edit(**cells):
        form = html.fromstring(site.get("/admin/schedules/interval/").text)
        named = {form.xpath(f"//input[@aria-label='Others, {kind}']/@name")[0]: text for kind, text in cells.items()}
        assert site.submit("/admin/schedules/interval/", named).status_code == 302

    practice.add(PracticeDomain("a.test"), PracticeDomain("b.test"))
    site = Site(cluster)
    processes = [cluster.start("beat"), cluster.start("worker", "--concurrency", "2")]
    site.log_in()
    edit(smtp="never", web="never", content="never", standards="never")
    cluster.run("import", "-", input="a.test\nb.test\n")
    operator = {"name": "Registry", "email": "c@registry.test", "url": PUBLIC, "approved_by": "CISO"}
    assert site.submit("/admin/schedules/operator/add/", operator).status_code == 302
    wait_until(lambda: scans().get("labels") == 2, "the first scans")
    assert scans() == {"dns": 2, "labels": 2}
    assert not practice.requests

    edit(web="7 days")

    wait_until(lambda: scans().get("labels") == 4, "the web scans")
    assert scans() == {"dns": 2, "web": 2, "labels": 4}
    assert {"a.test", "b.test"} <= {request.host for request in practice.requests}
    assert [process.poll() for process in processes] == [None, None]
    assert "Beat seems not" not in site.get("/admin/").text
    assert site.get("/readyz").status_code == 200
    redis.stop()
    assert site.get("/readyz").json()["broker"] == "failed"


@pytest.mark.same_on_postgresql
def test_a_task_that_arrives_while_the_embedded_worker_stops_is_dropped_quietly(installation):
    program = """
        import threading
        from celery import signals
        from crawlerproject.runtime.embedded import embedded_worker
        from pipeline.tasks.graph import dispatch

        received = threading.Semaphore(0)
        signals.task_received.connect(lambda **_: received.release(), weak=False)
        with embedded_worker():
            pass
        for _ in range(2):  # the second shows that the consumer outlived the first
            dispatch.delay()
            assert received.acquire(timeout=20)
    """

    assert installation.run("shell", "-c", dedent(program)).stderr == ""
