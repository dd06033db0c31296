"""A bucket outside us-east-1, on a server that answers as S3 does for one."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from reports.export import regions
from reports.export.store import ExportStore
from scans.buckets import parse_bucket

REGION = "eu-central-1"


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        signed_for_here = f"/{REGION}/s3/" in self.headers.get("Authorization", "")
        self.send_response(200 if signed_for_here else 301)
        if self.server.names_region:
            self.send_header("x-amz-bucket-region", REGION)
        self.send_header("Content-Length", "2" if signed_for_here else "0")
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"{}")

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    for name in ("AWS_REGION", "AWS_DEFAULT_REGION", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"):
        monkeypatch.delenv(name, raising=False)
    given = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_EC2_METADATA_DISABLED": "true"}
    for name, value in (given | {"no_proxy": "127.0.0.1"}).items():
        monkeypatch.setenv(name, value)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.names_region = True
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("of_the_host", ["", "us-west-2"])
def test_an_export_with_no_region_finds_that_of_its_bucket(server, monkeypatch, of_the_host):
    monkeypatch.setenv("AWS_REGION", of_the_host)
    assert ExportStore(f"s3://bucket/export?endpoint={server.url}").read("_manifest.json") == b"{}"


def test_aws_is_asked_if_there_is_no_endpoint(server, monkeypatch):
    assert regions.aws_endpoint("cn-north-1") == "https://s3.cn-north-1.amazonaws.com.cn"
    monkeypatch.setattr(regions, "aws_endpoint", {"us-east-1": server.url}.__getitem__)
    assert regions.region_of(parse_bucket("s3://bucket/export")) == REGION


def test_the_address_comes_first_and_the_environment_last(server, monkeypatch):
    address = f"s3://bucket/export?endpoint={server.url}"
    assert regions.region_of(parse_bucket(f"{address}&region=mine")) == "mine"
    server.names_region = False
    monkeypatch.setenv("AWS_DEFAULT_REGION", "garage")
    assert regions.region_of(parse_bucket(address)) == "garage"
