from typing import Any

from django.core.management.base import CommandError, CommandParser

from core import commands
from core.bulk import chunks
from scans.importers.reading import Unreadable, zone_name
from scans.models import Domain


class Command(commands.Command):
    help = "Print the active names, one a line, as A-labels."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--zone", metavar="ORIGIN", help="only the names directly in this zone (. for the root)")

    def handle(self, *_: Any, zone: str | None, **options: Any) -> None:
        domains = Domain.objects.filter(active=True)
        if zone is not None:
            try:
                domains = domains.filter(zone__name=zone_name(zone))
            except Unreadable as error:
                raise CommandError(str(error), returncode=commands.USAGE) from None
        for names in chunks(domains.order_by("name").values_list("name", flat=True).iterator(10_000), 10_000):
            self.stdout.write("\n".join(names))
