"""Redis with TLS, a Redis that hangs, and a worker whose client for it fails."""

import ipaddress
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import psycopg2
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from django.core.exceptions import ImproperlyConfigured
from kombu.exceptions import OperationalError

from core import broker
from crawlerproject import redis_url
from demo.practice import PracticeDomain
from tests.support.servers import Redis, wait_until
from tests.support.site import Site


def tls_redis(folder, address):
    """Gives a server whose certificate, in `redis.pem`, is for this address."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Redis")])
    days = [datetime.now(UTC) + timedelta(days=count) for count in (-1, 1)]
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), *days)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    (folder / "redis.pem").write_bytes(certificate.public_bytes(Encoding.PEM))
    (folder / "redis.key").write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    return Redis(folder / "redis.pem", folder / "redis.key")


def verdict(installation, url):
    installation.env["ZONEWATCH_BROKER_URL"] = url
    return re.search(r"^\w+ +Broker .*", installation.run("doctor", expect=None).stdout, re.M)[0]


@pytest.mark.full
def test_a_cluster_scans_through_a_plain_rediss_url(practising, practice, tmp_path):
    practice.add(PracticeDomain("a.test"))
    with tls_redis(tmp_path, "127.0.0.1") as redis:
        url = f"rediss://127.0.0.1:{redis.port}/0"
        assert re.match("FAILED .*certificate verify failed", verdict(practising, url))
        assert verdict(practising, f"{url}?ssl_ca_certs={tmp_path}/redis.pem").startswith("ok")
        practising.env["SSL_CERT_FILE"] = str(tmp_path / "redis.pem")  # now the system trusts it
        practising.env["ZONEWATCH_BROKER_URL"] = url
        practising.start("worker", "--pool", "threads")
        assert '"web.status":"ok"' in practising.run("scan", "a.test", "--json", timeout=120).stdout.replace(" ", "")


@pytest.mark.full
def test_a_certificate_for_another_host_is_refused(practising, tmp_path):
    with tls_redis(tmp_path, "127.0.0.2") as redis:
        url = f"rediss://127.0.0.1:{redis.port}/0"
        assert re.match("FAILED .*mismatch", verdict(practising, f"{url}?ssl_ca_certs={tmp_path}/redis.pem"))
        assert re.match("note .*certificate", verdict(practising, f"{url}?ssl_cert_reqs=CERT_NONE"))


@pytest.mark.parametrize(
    "url",
    [
        "amqp://127.0.0.1",
        "redis://127.0.0.1?ssl_cert_reqs=required",
        "rediss://127.0.0.1?ssl_cert_reqs=maybe",
        "rediss://127.0.0.1?ssl_ca_certs=/no/such/file",
    ],
)
def test_a_bad_url_stops_start_up(monkeypatch, url):
    monkeypatch.setenv("ZONEWATCH_BROKER_URL", url)
    with pytest.raises(ImproperlyConfigured, match="ZONEWATCH_BROKER_URL"):
        redis_url.server()


@pytest.mark.full
def test_the_site_answers_while_redis_hangs(cluster, redis):
    def count():
        token = {"csrfmiddlewaretoken": site.session.cookies["csrftoken"]}
        return site.session.post(f"{site.url}/admin/reports/snapshot/count/", token, timeout=60)

    site = Site(cluster)
    site.log_in()
    assert "A worker will count" in count().text
    with redis.hung(), ThreadPoolExecutor(25) as pool:
        counting = pool.submit(count)
        probes = [pool.submit(site.get, "/readyz") for _ in range(24)]
        assert site.get("/healthz").status_code == 200
        assert {probe.result().json()["broker"] for probe in probes} == {"failed"}
        assert "the broker does not answer" in counting.result().text
    assert site.get("/readyz").status_code == 200


@pytest.mark.full
def test_a_worker_outlives_odd_errors_and_takes_its_queues_back(cluster, practising, practice):
    def sql(statement):
        with closing(psycopg2.connect(cluster.env["ZONEWATCH_DATABASE_URL"])) as database, database:
            database.cursor().execute(statement)

    def has_failed(method):
        return f"{method.rpartition('.')[2]} fails once" in worker.err.read_text()

    leaving = "kombu.messaging.Consumer.cancel_by_queue"
    faults = [leaving, "celery.worker.consumer.Consumer.add_task_queue", "kombu.message.Message.ack"]
    practice.add(PracticeDomain("a.test"))
    cluster.env["ZONEWATCH_LEASE"] = "8"
    cluster.run("operator", "--name=R", "--email=r@registry.test", "--url=https://registry.test", "--approved-by=C")
    sql("UPDATE schedules_host SET state = 'paused'")
    worker = cluster.start(
        "worker", "--concurrency=1", "--queues=dns,smtp,web,classify", env={"TEST_FAIL_ONCE": " ".join(faults)}
    )
    wait_until(lambda: has_failed(leaving), "the worker to leave a queue")
    sql("UPDATE schedules_host SET state = 'admitted'")
    record = cluster.run("scan", "a.test", "--types=dns", "--json", timeout=120).stdout
    assert json.loads(record)["labels"]["dns.status"] == "ok"
    assert all(map(has_failed, faults)) and worker.poll() is None


def test_only_one_thread_waits_for_a_stuck_broker(monkeypatch):
    monkeypatch.setattr(broker, "PATIENCE", 0.05)
    stuck, answered = threading.Event(), threading.Event()

    def call():
        with broker.one_caller():
            stuck.set()
            return answered.wait(60)

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(call)
        stuck.wait()
        with pytest.raises(OperationalError):
            call()
        answered.set()
        assert first.result() and call()
