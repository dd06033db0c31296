"""Throwaway PostgreSQL, PgBouncer and Redis. As a program: run a command beside them, for `bin/test --full`."""

import glob
import itertools
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from psycopg2.extensions import parse_dsn

# The kernel hands out ports from 32768 up, and may give one to another socket before our server has bound it.
# So each test process goes through a block of its own below that.
_FIRST_PORT = 20_000 + 1000 * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw-1").removeprefix("gw")) % 12)
_ports = itertools.cycle(random.SystemRandom().sample(range(_FIRST_PORT, _FIRST_PORT + 1000), 1000))


def free_port():
    for port in itertools.islice(_ports, 1000):
        with socket.socket() as sock, suppress(OSError):
            sock.bind(("127.0.0.1", port))
            return port
    raise OSError("no port is free")


def wait_until(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.05)
    return result


def program(name):
    found = shutil.which(name) or max(glob.glob(f"/usr/lib/postgresql/*/bin/{name}"), default=None)
    found = found or shutil.which(name, path="/usr/sbin")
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


class PgBouncer(Server):
    """Pools the connections to the server in TEST_DATABASE_URL."""

    stop_signal = signal.SIGKILL  # it keeps nothing, and its versions differ on which other signal waits for clients

    def __init__(self, mode, round_robin=False):
        super().__init__()
        server = parse_dsn(os.environ["TEST_DATABASE_URL"])
        (self.folder / "users").write_text('"postgres" ""\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={server['host']} port={server['port']}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            f"auth_type = trust\nauth_file = users\npool_mode = {mode}\nserver_round_robin = {round_robin:d}\n"
        )
        self.as_user = {"cwd": self.folder}
        if os.geteuid() == 0:  # it refuses to run as root
            self.as_user |= {"user": "postgres", "group": "postgres"}
            shutil.chown(self.folder, "postgres", "postgres")

    def url(self, database):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def start(self):
        ready = [program("pg_isready"), "-d", self.url("postgres")]
        self.launch([program("pgbouncer"), "pgbouncer.ini"], ready, **self.as_user)


class Redis(Server):
    """With a certificate and its key, the port speaks TLS."""

    def __init__(self, certificate=None, key=None):
        super().__init__()
        self.listening = ["--port", str(self.port)]
        if certificate:
            self.listening = ["--port", "0", "--tls-port", str(self.port), "--tls-auth-clients", "no"]
            self.listening += ["--tls-cert-file", certificate, "--tls-key-file", key]

    def url(self):
        return f"redis+socket://{self.folder}/socket"

    def start(self):
        command = [program("redis-server"), "--bind", "127.0.0.1", *self.listening, "--save", ""]
        command += ["--unixsocket", f"{self.folder}/socket"]
        self.launch(command, [program("redis-cli"), "-s", f"{self.folder}/socket", "ping"], cwd=self.folder)

    @contextmanager
    def hung(self):
        """Meanwhile it accepts connections, and answers nothing."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


if __name__ == "__main__":
    try:
        program("redis-server")
        postgres = Postgres()
    except FileNotFoundError as error:
        sys.exit(str(error))
    with postgres:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"TEST_DATABASE_URL": postgres.url()}))
