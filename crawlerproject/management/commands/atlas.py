from collections.abc import Iterator
from functools import partial
from typing import Any

from django.core.management.base import CommandError, CommandParser

from core import commands
from core.audit import shell_user
from reports.atlas.comparing import compare
from reports.atlas.importing import import_answers
from reports.atlas.results import ProbeAnswer, read_answers
from scans.importers.rows import Unreadable
from scans.models import Domain


class Command(commands.Command):
    help = "Import DNS results of RIPE Atlas into the map, and list where they differ from our scans."
    needs_clock = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("files", nargs="+", metavar="FILE", help="JSON, also packed; - is standard input")

    def handle(self, *_: Any, files: list[str], **options: Any) -> None:
        try:
            outcome = import_answers(self.read(files), shell_user())
        except Unreadable as error:
            raise CommandError(f"{error} Nothing was changed.") from None
        self.stdout.write(str(outcome))
        for domain_id in sorted(outcome.domain_ids):
            for each in compare(Domain.objects.get(pk=domain_id)):
                if each.verdict == "differs":
                    probes = f"{len(each.probes):,} {'probe' if len(each.probes) == 1 else 'probes'}"
                    self.stdout.write(f"{each.name} {each.record_type}: {probes} saw {each.theirs}; we saw {each.ours}")

    def read(self, files: list[str]) -> Iterator[ProbeAnswer | None]:
        for file in files:
            title = "standard input" if file == "-" else file
            try:
                yield from read_answers(file, partial(self.warn_of_result, title))
            except Unreadable as error:
                raise Unreadable(f"{title}: {error}") from None

    def warn_of_result(self, title: str, number: int, cause: str) -> None:
        self.warn(f"{title}, result {number}: {cause}")
