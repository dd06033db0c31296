import json
from typing import Any

from django.core.management.base import CommandError, CommandParser

from abuse import case_records, verdicts
from abuse.lifecycle import find_case
from abuse.models.cases import Abuse, Origin, Verdict
from abuse.suspicious.indicators import refang
from core import commands
from core.audit import shell_user
from scans.probes.names import BadName, normalise
from scans.probes.text import clean

_VERDICTS = {"confirm": Verdict.CONFIRMED, "dismiss": Verdict.DISMISSED}


class Command(commands.Command):
    help = "Print the abuse cases, one JSON line each, or confirm or dismiss one."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", nargs="?", choices=list(_VERDICTS), help="gives the verdict on the case ID")
        parser.add_argument("id", nargs="?", type=int, metavar="ID")
        parser.add_argument("--domain", metavar="NAME", help="list only this domain's cases")
        parser.add_argument("--abuse", choices=Abuse.values, default="", help="the kind; by default as flagged")
        parser.add_argument("--origin", choices=Origin.values, default="", help="by default as the case says")
        parser.add_argument("--note", default="", help="for the case's history")

    def handle(self, *_: Any, action: str | None, id: int | None, domain: str | None, **options: Any) -> None:
        details = {name: clean(options[name], 10_000) for name in ("abuse", "origin", "note")}
        if action and (id is None or domain is not None):
            raise CommandError(f"`cases {action}` takes a case's ID, and no --domain.", returncode=commands.USAGE)
        if action and id is not None:
            self._decide(id, _VERDICTS[action], details)
        elif any(details.values()):
            raise CommandError("--abuse, --origin and --note go with a verdict.", returncode=commands.USAGE)
        else:
            self._list(domain)

    def _list(self, domain: str | None) -> None:
        cases = case_records.all_cases()
        if domain is not None:
            try:
                cases = cases.filter(domain__name=normalise(refang(domain)))
            except BadName as error:
                raise CommandError(f"that is not a domain name: {error}.", returncode=commands.USAGE) from None
        for case in cases.iterator(500):
            self.stdout.write(json.dumps(case_records.record(case)))

    def _decide(self, number: int, verdict: Verdict, details: dict[str, Any]) -> None:
        if not (case := find_case(number)):
            raise CommandError(f"there is no case {number}.")
        if not verdicts.decide([case.pk], verdict, shell_user(), **details):
            case.refresh_from_db()
            if case.verdict != verdict:
                raise CommandError(f"case {case.pk} is {case.get_state_display()}, and nothing in it needs a verdict.")
            self.warn(f"Case {case.pk} was {verdict} already.")
        self.stdout.write(json.dumps(case_records.record(case_records.all_cases().get(pk=case.pk))))
