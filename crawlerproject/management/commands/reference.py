from typing import Any

from classification.reference import reference
from core import commands


class Command(commands.Command):
    help = "Print every label, finding and classifier, as Markdown."
    needs_database = False

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(reference(), ending="")
