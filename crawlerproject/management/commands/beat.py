from typing import Any

from crawlerproject import runtime
from crawlerproject.management import base


class Command(base.Command):
    help = "Run a cluster's clock, which starts due scans and other periodic work."

    def handle(self, *_: Any, **options: Any) -> None:
        base.require_cluster("beat")
        base.exit_on_sigterm()
        self.warn("Beat is running.")
        runtime.run_beat()
