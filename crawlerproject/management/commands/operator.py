from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management.base import CommandError

from core import commands
from core.audit import shell_user
from schedules.models import Operator
from schedules.operations import controls


class Command(commands.Command):
    help = "Record who runs the crawler, and the approval to run it from this host."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--name", required=True, help="the organisation or person that runs it")
        parser.add_argument("--email", required=True, help="where complaints and opt-outs go")
        parser.add_argument("--url", required=True, help="this installation's public address, which serves /about/")
        parser.add_argument("--approved-by", required=True, metavar="WHO", help="who allowed it to run on this network")

    def handle(self, *_: Any, **options: Any) -> None:
        operator = Operator(**{key: options[key].strip() for key in ("name", "email", "url", "approved_by")})
        try:
            controls.record_operator(operator, shell_user())
        except ValidationError as error:
            problems = (f"--{key.replace('_', '-')}: {' '.join(said)}" for key, said in error.message_dict.items())
            raise CommandError(" ".join(problems), returncode=commands.USAGE) from None
        self.stdout.write(f"Recorded. Scheduled scans may now run from {settings.ZONEWATCH_HOST_NAME}.")
        self.stdout.write(f"Web servers will see: {controls.user_agent()}")
