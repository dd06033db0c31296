"""The zonewatch command, kept inside the practice zone of the test that started it. For the drill, with faults."""

import os
import pickle
import signal
from pathlib import Path

from django.utils.module_loading import import_string

from crawlerproject import settings
from crawlerproject.cli import main
from tests.support.clock import follow_test_clock


def publish_twice():
    from kombu import Producer

    once = Producer.publish

    def twice(*arguments, **options):
        once(*arguments, **options)
        return once(*arguments, **options)

    Producer.publish = twice


def die_on(domain):
    from scans.probes.smtp import probe

    working = probe.probe_smtp

    def deadly(context, targets):
        if any(target.domain == domain for target in targets):
            os.kill(os.getpid(), signal.SIGKILL)
        return working(context, targets)

    probe.probe_smtp = deadly


def kill_worker_at(task_name):
    """The embedded worker's own thread fails as it is about to start that task."""
    from celery.concurrency.base import BasePool

    working = BasePool.apply_async

    def deadly(pool, target, args, **options):
        if args[0] == task_name:
            raise RuntimeError("can't start new thread")
        return working(pool, target, args, **options)

    BasePool.apply_async = deadly


def fail_once(path):
    """In each process, the first call of this method, such as `kombu.message.Message.ack`, raises an odd error."""
    owner_path, _, name = path.rpartition(".")
    owner = import_string(owner_path)
    working = getattr(owner, name)

    def failing(*_, **__):
        setattr(owner, name, working)
        raise AttributeError(f"{name} fails once")

    setattr(owner, name, failing)


def reject_port_25_while(flag):
    """As a firewall does, while that file exists."""
    from demo.practice.addresses import CLOSED
    from scans.probes.connector import Connector

    locate = Connector.locate

    def filtered(connector, address, port):
        return locate(connector, CLOSED if port == 25 and flag.exists() else address, port)

    Connector.locate = filtered


follow_test_clock()
vars(settings).update(pickle.loads(Path(os.environ["TEST_PRACTICE_SETTINGS"]).read_bytes()))
if "TEST_PUBLISH_TWICE" in os.environ:
    publish_twice()
if "TEST_PORT_25_FLAG" in os.environ:
    reject_port_25_while(Path(os.environ["TEST_PORT_25_FLAG"]))
if "TEST_DEADLY_DOMAIN" in os.environ:
    die_on(os.environ["TEST_DEADLY_DOMAIN"])
if "TEST_DEADLY_TASK" in os.environ:
    kill_worker_at(os.environ["TEST_DEADLY_TASK"])
for method in os.environ.get("TEST_FAIL_ONCE", "").split():
    fail_once(method)
main()
