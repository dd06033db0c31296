"""A throwaway S3 server. Tests that use it are marked `full`."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.support.servers import Server, free_port, wait_until

_TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "zonewatch" / "seaweedfs" / "bin"
_PORTS = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


class SeaweedFs(Server):
    """S3 listens on `address`, and the rest on loopback. It starts with one empty bucket.

    Give a process `env`, and `url("prefix")` as its content store or export target.
    """

    stop_signal = signal.SIGKILL  # a clean stop takes many seconds
    bucket, region, key, secret = "zonewatch", "us-east-1", "test", "test-secret"

    def __init__(self, address="127.0.0.1"):
        super().__init__()
        self.address = address
        self.ports = {name: free_port() for name in _PORTS}
        self.port = self.ports["s3.port"]
        self.endpoint = f"http://{address}:{self.port}"
        self.env = {
            "AWS_ACCESS_KEY_ID": self.key,
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_DEFAULT_REGION": self.region,
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_EC2_METADATA_DISABLED": "true",
            "NO_PROXY": address,
            "no_proxy": address,
        }

    def url(self, prefix):
        return f"s3://{self.bucket}/{prefix}?endpoint={self.endpoint}&region={self.region}"

    def client(self):
        # With a defaults mode of "auto" it would ask a metadata address for its region.
        config = Config(proxies={}, retries={"total_max_attempts": 1}, read_timeout=5, defaults_mode="standard")
        session = boto3.Session(self.key, self.secret, region_name=self.region)
        return session.client("s3", endpoint_url=self.endpoint, config=config)

    def objects(self, prefix=""):
        """Their contents by key, without the markers of folders."""
        client = self.client()
        pages = client.get_paginator("list_objects_v2").paginate(Bucket=self.bucket, Prefix=prefix)
        keys = [each["Key"] for page in pages for each in page.get("Contents", []) if not each["Key"].endswith("/")]
        return {key: client.get_object(Bucket=self.bucket, Key=key)["Body"].read() for key in keys}

    def start(self):
        if not (weed := shutil.which("weed") or shutil.which("weed", path=_TOOLS)):
            raise FileNotFoundError("SeaweedFS is not installed; .ci/run shows how to install it")
        keys = [{"accessKey": self.key, "secretKey": self.secret}]
        identity = {"name": "test", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        options = self.ports | {
            "dir": self.folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 256,
            "volume.max": 50,
            "volume.minFreeSpace": "10MiB",
            "filer.localSocket": self.folder / "filer.sock",
            "s3": "true",
            "s3.ip.bind": self.address,
            "s3.config": self.folder / "s3.json",
            "s3.localSocket": self.folder / "s3.sock",
            "s3.port.iceberg": 0,
        }
        command = [weed, "server", *(f"-{name}={value}" for name, value in options.items())]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, cwd=self.folder, env={"AWS_EC2_METADATA_DISABLED": "true"}
            )
        try:
            client = self.client()
            wait_until(lambda: self._takes_writes(client), "SeaweedFS")
        except BaseException:
            self.stop()
            raise

    def _takes_writes(self, client):
        assert self.process.poll() is None, (self.folder / "log").read_text()[-2000:]
        with suppress(BotoCoreError, ClientError):
            if not client.list_buckets()["Buckets"]:
                client.create_bucket(Bucket=self.bucket)
            client.put_object(Bucket=self.bucket, Key="ready", Body=b"x" * 10_000)
            return client.delete_object(Bucket=self.bucket, Key="ready")

    def stop(self):
        super().stop()
        for name, port in self.ports.items():  # it has no option for the place of these
            Path(f"/tmp/seaweedfs-{name.partition('.')[0]}-grpc-{port}.sock").unlink(missing_ok=True)
