import json
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from core import commands
from scans.probes.text import clean


class Command(commands.Command):
    help = "Run the page classifiers on saved HTML files, and print one line of JSON for each."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("files", nargs="+", metavar="FILE", help="an HTML file, plain or gzipped")

    def handle(self, *args: Any, files: list[str], **options: Any) -> None:
        from classification.saved_pages import BadFile, PageClassifier, labels_of, read_page

        classifier = PageClassifier()
        bad = 0
        for file in files:
            try:
                page = read_page(Path(file))
            except BadFile as error:
                self.warn(f"Cannot classify {clean(file)}: {error}.")
                bad += 1
                continue
            if not page.is_html:  # a server can send this too, so it is a result
                self.warn(f"{clean(file)} is not HTML or text, so its labels say little.")
            results = classifier.results(page)
            versions = {name: result.version for name, result in results.items() if result.status == "done"}
            self.stdout.write(json.dumps({"file": file, "labels": labels_of(results), "versions": versions}))
        if bad:
            raise CommandError(f"{bad} of {len(files)} files could not be classified")
