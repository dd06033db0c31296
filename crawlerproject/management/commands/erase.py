import sys
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from core import commands
from core.audit import shell_user
from retention.download import save_download
from retention.erasure import ensure_saved, erase, find_domain
from retention.models.records import REASON_LENGTH, describe_counts
from scans.probes.names import BadName, normalise


class Command(commands.Command):
    help = "Remove all that was collected about one domain, and print a receipt."
    needs_clock = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", metavar="NAME")
        parser.add_argument("--opt-out", action="store_true", help="never scan it again, so that nothing comes back")
        parser.add_argument("--download", metavar="FILE", type=Path, help="first save its data as a new ZIP file")
        parser.add_argument("--reason", default="", help="for the receipt, such as a ticket number")
        parser.add_argument("--yes", action="store_true", help="do not ask, even in a terminal")

    def handle(self, *args: Any, name: str, opt_out: bool, reason: str, **options: Any) -> None:
        if len(reason) > REASON_LENGTH:
            raise CommandError(f"--reason takes at most {REASON_LENGTH} characters", returncode=commands.USAGE)
        try:
            domain = find_domain(normalise(name))
        except BadName as error:
            raise CommandError(f"{name!r} is refused: {error}", returncode=commands.USAGE) from None
        if not domain:
            raise CommandError(f"{name} has never been imported or scanned, and has no stored page; nothing was erased")
        if sys.stdin and sys.stdin.isatty() and not options["yes"]:
            self.stderr.write(f"Erase all that was collected about {domain}? This cannot be undone. [y/N] ", ending="")
            self.stderr.flush()
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                raise CommandError("nothing was erased")
        domain = ensure_saved(domain)
        if path := options["download"]:
            try:
                save_download(domain, shell_user(), path)
            except OSError as error:
                raise CommandError(f"cannot save {path}: {error.strerror or error}; nothing was erased") from error
        receipt = erase(domain, shell_user(), opt_out=opt_out, reason=reason)
        self.stdout.write(
            f"Receipt {receipt.pk}: {domain}, {receipt.started_at:%Y-%m-%d %H:%M} UTC, by {receipt.actor}"
        )
        self.stdout.write(describe_counts("Removed", receipt.removed))
        if receipt.warning:
            self.warn(f"Not erased: {receipt.warning}. If it comes back, the next purge erases there.")
        if receipt.error:
            raise CommandError(f"the erasure is not complete ({receipt.error}); each purge tries again")
        if opt_out:
            self.stdout.write("It has opted out, and will not be scanned again.")
        elif domain.zone_id and domain.active:
            self.warn("It is still in the zone, so its next scan collects data again. --opt-out prevents that.")
