"""One machine of a cluster, to be run in a new network namespace: a worker, and its own copy of a practice zone.

Arguments: the S3 server's Unix socket, the loopback port that is to lead there, and a file of pickled domains.
When standard input closes, it stops the worker and prints what its web servers saw, as JSON.
"""

import json
import os
import pickle
import select
import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from demo.practice import PracticeZone
from demo.practice.settings import settings_for


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.socket(socket.AF_UNIX) as far, suppress(OSError):
            far.connect(self.server.leads_to)
            other = {self.request: far, far: self.request}
            while True:
                for ready in select.select(list(other), [], [])[0]:
                    if not (data := ready.recv(65536)):
                        return
                    other[ready].sendall(data)


def main(s3_socket, s3_port, domains):
    assert os.readlink("/proc/self/ns/net") != os.readlink(f"/proc/{os.getppid()}/ns/net"), "run it under unshare --net"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    relay = socketserver.ThreadingTCPServer(("127.0.0.1", int(s3_port)), Relay)
    relay.leads_to, relay.daemon_threads = s3_socket, True
    threading.Thread(target=relay.serve_forever, daemon=True).start()
    with PracticeZone(pickle.loads(Path(domains).read_bytes())) as zone:
        settings = Path(os.environ["ZONEWATCH_HOME"]) / "practice.pickle"
        settings.write_bytes(pickle.dumps(settings_for(zone)))
        command = [sys.executable, "-m", "tests.support.practice_program", "worker", "--concurrency", "2"]
        environment = os.environ | {"TEST_PRACTICE_SETTINGS": str(settings)}
        with subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=sys.stderr) as worker:
            sys.stdin.read()
            worker.terminate()
        seen = {"namespace": os.readlink("/proc/self/ns/net"), "requests": [asdict(each) for each in zone.requests]}
    print(json.dumps(seen | {"exit_code": worker.returncode}))


if __name__ == "__main__":
    main(*sys.argv[1:])
