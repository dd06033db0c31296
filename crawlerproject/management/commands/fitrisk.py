from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from django.core.management.base import CommandError, CommandParser

from abuse.risk import rescoring
from abuse.risk.weights import Weights, current_weights, save_weights
from classification.summary import table
from core import commands
from core.audit import shell_user

if TYPE_CHECKING:
    from abuse.risk.fitting import Fit


class Command(commands.Command):
    help = "Fit the weights of registration risk to your verdicts, and show what that would gain."

    def add_arguments(self, parser: CommandParser) -> None:
        choice = parser.add_mutually_exclusive_group()
        choice.add_argument("--apply", action="store_true", help="use the fitted weights, if they do better")
        choice.add_argument("--reset", action="store_true", help="go back to the default weights")

    def handle(self, *_: Any, apply: bool, reset: bool, **options: Any) -> None:
        from abuse.risk.fitting import TooFewVerdicts, fit  # NumPy stays out of `zonewatch --help`

        if reset:
            self._use({}, "The default weights are in use.")
            return
        try:
            result = fit()
        except TooFewVerdicts as error:
            raise CommandError(str(error)) from None
        self.stdout.write("\n".join(_describe(result)))
        if not result.is_better:
            self.stdout.write("The fitted weights do no better, so nothing was changed.")
        elif apply:
            self._use(result.weights, "The fitted weights are in use.")
        else:
            self.stdout.write("Nothing was changed. To use the fitted weights, run this again with --apply.")

    def _use(self, weights: Weights, message: str) -> None:
        save_weights(weights, shell_user())
        rescoring.mark_new_names()
        self.stdout.write(f"{message} The names of the last 30 days will be scored again.")


def _describe(result: "Fit") -> Iterator[str]:
    weights = [[name, f"{weight:.2f}", f"{result.weights[name]:.2f}"] for name, weight in current_weights().items()]
    yield from table([["Weight", "In use", "Fitted"], *weights])
    yield ""
    kinds = ("Confirmed", "Dismissed", "With no case")
    counts = zip(kinds, result.totals, result.in_use, result.fitted, strict=True)
    rows = [[f"{kind}, of {total:,}", f"{in_use:,}", f"{fitted:,}"] for kind, total, in_use, fitted in counts]
    f1 = ["F1", *(f"{each.f1(result.totals):.2f}" for each in (result.in_use, result.fitted))]
    yield from table([["Names flagged", "In use", "Fitted"], *rows, f1])
    yield ""
    yield "The fitted figures are cross-validated, and each name is scored by the verdicts from before its own."
