from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from classification.search import profiled_after
from core import commands
from core.progress import Progress
from pipeline.reclassify import reclassify
from scans.models import Domain
from scans.probes.names import BadName, normalise


class Command(commands.Command):
    help = "Judge stored scans again with today's classifiers, brands and thresholds. Uses no network."
    needs_clock = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("names", nargs="*", metavar="NAME", help="(default: every domain)")

    def handle(self, *_: Any, names: list[str], **options: Any) -> None:
        domains = Domain.objects.filter(profile__isnull=False).order_by("pk")
        if names:
            domains = domains.filter(name__in=[self._known(name) for name in names])
        progress, total = Progress(), domains.count()
        last = judged = changed = 0
        while chunk := list(domains.filter(profiled_after(last))[:100]):
            counts = reclassify(chunk)
            judged += counts.judged
            changed += counts.changed
            last = chunk[-1].pk
            progress.show(judged, total, 0)
        progress.clear()
        self.stdout.write(f"Judged {judged:,} again; {changed:,} changed.")

    def _known(self, text: str) -> str:
        try:
            name = normalise(text)
        except BadName as error:
            raise CommandError(f"{text!r} is not a domain name: {error}", returncode=commands.USAGE) from None
        if not Domain.objects.filter(name=name, profile__isnull=False).exists():
            raise CommandError(f"no scan of {name} is stored")
        return name
