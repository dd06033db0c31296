from typing import Any

from core import commands
from crawlerproject.runtime.beat import run_beat


class Command(commands.Command):
    help = "Run a cluster's clock, which starts due scans and other periodic work."

    def handle(self, *_: Any, **options: Any) -> None:
        commands.require_cluster("beat")
        commands.exit_on_sigterm()
        self.warn("Beat is running.")
        run_beat()
