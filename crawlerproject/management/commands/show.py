from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from classification.records import records
from classification.summary import describe
from core import commands
from core.bulk import to_json
from scans.models import Domain
from scans.probes.names import BadName, normalise


class Command(commands.Command):
    help = "Print what is known of one domain."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME")
        parser.add_argument("--json", action="store_true", help="print the whole record, with its measurements")

    def handle(self, *_: Any, **options: Any) -> None:
        try:
            name = normalise(options["name"])
        except BadName as error:
            raise CommandError(
                f"{options['name']!r} is not a domain name: {error}", returncode=commands.USAGE
            ) from None
        found = records(list(Domain.objects.filter(name=name)), with_restricted=True)
        if not found or not (found[0]["scanned_at"] or found[0]["labels"]):
            raise CommandError(f"no scan of {name} is stored; `zonewatch scan {name}` makes one")
        self.stdout.write(to_json(found[0]) if options["json"] else "\n".join(describe(found[0])))
