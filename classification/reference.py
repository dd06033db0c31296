"""The manual's list of labels, findings and classifiers, as Markdown."""

from collections.abc import Iterable, Iterator

from classification.registry import Classifier, Need, classifiers, finding_kinds, label_specs
from classification.results import LabelSpec

_INTRODUCTION = """# Labels, findings and classifiers

Made by `zonewatch reference > docs/labels.md`. Run `zonewatch reference` to see your own packages' classifiers too.
A label that could not be determined is left out of a record.
"""


def _table(*rows: Iterable[str]) -> Iterator[str]:
    head, *body = ([" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in rows)
    for cells in (head, ["---"] * len(head), *body):
        yield f"| {' | '.join(cells)} |"


def _link(classifier: Classifier) -> str:
    return f"[{classifier.name}](#{classifier.name.replace('.', '')})"


def _note(spec: LabelSpec) -> str:
    if spec.quotes_page:
        return "quotes a page, so it is kept as content"
    return "filter" if spec.facet else ""


def _input(need: Need) -> str:
    return f"`{need.type.__name__}`{' (optional)' if need.optional else ''}"


def _lines() -> Iterator[str]:
    ordered = sorted(classifiers().values(), key=lambda each: each.name)
    makers = {spec.name: each for each in ordered for spec in each.labels.values()}
    yield _INTRODUCTION
    yield "## Labels\n"
    yield from _table(
        ("Label", "Title", "Use", "Classifier"),
        *((f"`{name}`", spec.title, _note(spec), _link(makers[name])) for name, spec in label_specs().items()),
    )
    yield "\n## Findings\n"
    yield from _table(
        ("Code", "Severity", "Title", "Advice"),
        *((f"`{code}`", kind.severity, kind.title, kind.advice) for code, kind in finding_kinds().items()),
    )
    yield "\n## Classifiers"
    for each in ordered:
        yield f"\n### {each.name}\n\n{each.description}\n"
        yield f"Version {each.version}. Inputs: {', '.join(map(_input, each.needs)) or 'none'}."


def reference() -> str:
    return "\n".join(_lines()) + "\n"
