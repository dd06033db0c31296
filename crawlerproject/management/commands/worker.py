import os
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError

from core import commands
from crawlerproject.runtime.cluster import run_worker
from pipeline.tasks.graph import all_queues, servable_queues
from scans.probe_setup import browser_problem
from schedules.operations import controls

_THREADS = 8  # most of them wait for servers


class Command(commands.Command):
    help = "Run a cluster's worker."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--queues", "-Q", help=f"separated by commas (default: {','.join(all_queues())})")
        parser.add_argument(
            "--concurrency",
            "-c",
            type=int,
            help=f"tasks at once (default: 1.5 for each core and at least 3, or {_THREADS} with --pool threads)",
        )
        parser.add_argument(
            "--pool",
            choices=["prefork", "threads"],
            default="prefork",
            help="prefork (the default) uses every core; threads use one, and far less memory for each task",
        )

    def handle(self, *_: Any, **options: Any) -> None:
        queues = (options["queues"] or "").replace(",", " ").split() or servable_queues()
        if unknown := set(queues) - set(all_queues()):
            message = f"there is no queue {min(unknown)!r}; choose from {', '.join(all_queues())}"
            raise CommandError(message, returncode=commands.USAGE)
        concurrency = options["concurrency"]
        if concurrency is None:
            concurrency = _THREADS if options["pool"] == "threads" else max(3, 3 * (os.cpu_count() or 1) // 2)
        if concurrency < 1:
            raise CommandError("--concurrency must be at least 1", returncode=commands.USAGE)
        commands.require_cluster("worker")
        if set(queues) - set(servable_queues()):
            raise CommandError(f"this host cannot take the queue render: {browser_problem()}")
        self.warn(f"Worker on {settings.ZONEWATCH_HOST_NAME}, for the queues {', '.join(queues)}.")
        if reason := controls.permission_problem(controls.this_host()):
            self.warn(f"It does no scheduled scans yet: {reason}.")
        run_worker(queues, concurrency, options["pool"])
