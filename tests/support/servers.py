"""Throwaway PostgreSQL and Redis servers. As a program: run a command beside them, for `bin/test --full`."""

import glob
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def free_port():
    with socket.socket() as sock:
        sock.bind(("127.0.0.1", 0))
        return sock.getsockname()[1]


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.05)
    return result


def program(name):
    found = shutil.which(name) or max(glob.glob(f"/usr/lib/postgresql/*/bin/{name}"), default=None)
    if not found:
        raise FileNotFoundError(f"{name} is not installed; .ci/run lists the Debian packages that --full needs")
    return found


class Server:
    """Listens on loopback and on a Unix socket in its folder, which other network namespaces can reach too."""

    stop_signal = signal.SIGINT

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="zonewatch-server-"))
        self.port = free_port()
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def launch(self, command, ready, **options):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True, **options)
        wait_until(lambda: subprocess.run(ready, capture_output=True).returncode == 0, command[0])

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()
            self.process = None


class Postgres(Server):
    def __init__(self, durable=False):
        super().__init__()
        self.durable = durable
        self.as_user = {"cwd": self.folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            self.as_user |= {"user": "postgres", "group": "postgres"}
            shutil.chown(self.folder, "postgres", "postgres")
        command = [program("initdb"), "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(command, check=True, capture_output=True, **self.as_user)

    def url(self, database="postgres"):
        return f"postgresql://postgres@/{database}?host={self.folder}&port={self.port}"

    def start(self):
        options = ["listen_addresses=127.0.0.1", "max_connections=300", f"fsync={'on' if self.durable else 'off'}"]
        command = [program("postgres"), "-D", "data", "-k", self.folder, "-p", str(self.port)]
        command += [word for option in options for word in ("-c", option)]
        self.launch(command, [program("pg_isready"), "-h", self.folder, "-p", str(self.port)], **self.as_user)


class Redis(Server):
    def url(self):
        return f"redis+socket://{self.folder}/socket"

    def start(self):
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        command += ["--unixsocket", f"{self.folder}/socket"]
        self.launch(command, [program("redis-cli"), "-s", f"{self.folder}/socket", "ping"], cwd=self.folder)


if __name__ == "__main__":
    try:
        program("redis-server")
        postgres = Postgres()
    except FileNotFoundError as error:
        sys.exit(str(error))
    with postgres:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"TEST_DATABASE_URL": postgres.url()}))
