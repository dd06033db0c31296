from typing import Any

from django.core.management.base import CommandError

from classification.summary import table
from core import commands
from crawlerproject.checkup import check_everything


class Command(commands.Command):
    help = "Check the set-up: resolver, database, broker, content store and IPv6."
    needs_database = False

    def handle(self, *_: Any, **options: Any) -> None:
        results = check_everything()
        self.stdout.write("\n".join(table([[each.status, each.subject, each.detail] for each in results])))
        if failed := [each.subject.lower() for each in results if each.status == "FAILED"]:
            raise CommandError(f"not ready: see {', '.join(failed)}")
