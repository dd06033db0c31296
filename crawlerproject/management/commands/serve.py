from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User

from core import commands
from crawlerproject import serving
from schedules.operations import controls


class Command(commands.Command):
    help = "Serve the admin and the API. Embedded, also run beat and a worker."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
        parser.add_argument("--port", "-p", type=commands.port, default=8000, help="(default: 8000)")

    def handle(self, *_: Any, **options: Any) -> None:
        server = serving.listen(options["host"], options["port"])
        if not User.objects.filter(is_superuser=True).exists():
            self.warn("Nobody can log in yet: `zonewatch createsuperuser` makes the first admin.")
        if not controls.current_operator():
            self.warn(f"Nothing is scanned on a schedule yet: {controls.NO_OPERATOR}.")
        commands.exit_on_sigterm()
        self.stdout.write(f"Serving on {serving.address(server)}")
        self.stdout.flush()
        serving.serve(server)
