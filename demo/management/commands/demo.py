import warnings
from argparse import SUPPRESS, ArgumentParser
from typing import Any

from django.conf import settings

from core import commands


class Command(commands.Command):
    help = "Scan a practice zone on loopback, then serve the admin on it. Your own data is not touched."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--no-serve", action="store_true", help="exit after the scan")
        parser.add_argument("--port", "-p", type=commands.port, help="(default: 8000, or any free port)")
        parser.add_argument("--here", action="store_true", help=SUPPRESS)

    def handle(self, *_: Any, here: bool, no_serve: bool, port: int | None, **options: Any) -> None:
        warnings.filterwarnings("ignore", "DSA is deprecated")
        from demo import running, staging  # `zonewatch --help` loads every command, and these are slow to import

        if not (here and staging.is_demo_folder(settings.ZONEWATCH_HOME)):
            arguments = ["--no-serve"] if no_serve else []
            if port is not None:
                arguments += ["--port", str(port)]
            running.restart_in_own_home(arguments)
        running.run(serve=not no_serve, port=port, write=self.stdout.write, warn=self.warn)
