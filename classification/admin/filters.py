"""The filters of the domain list."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.views.main import ChangeList
from django.db.models import QuerySet
from django.http import HttpRequest

from classification import label_values, search, versions
from classification.admin.badges import HEADLINES
from classification.registry import finding_kinds, label_specs
from classification.versions import VersionRange
from scans.models import Domain, Zone

_ANY = "any"
_RANGE_PARTS = ("version_of", "version_product", "version_range")
_FORM_FIELDS = ("label_", "version_")  # how their names start
_REGISTRARS_OFFERED = 3000


def registrars() -> list[str]:
    names = Domain.objects.exclude(registrar="").order_by("registrar").values_list("registrar", flat=True)
    return list(names.distinct()[:_REGISTRARS_OFFERED])


def _registrar_as_stored(typed: str) -> str:
    typed = typed.replace("\0", "")
    if Domain.objects.filter(registrar=typed).exists():
        return typed
    return next((name for name in registrars() if name.casefold() == typed.strip().casefold()), typed)


def filtered_labels(request: HttpRequest) -> list[str]:
    """Names the labels that the list is filtered by."""
    names = [each.partition(":")[0] for each in request.GET.getlist("label")] + request.GET.getlist("label_name")
    specs = label_specs()
    return [name for name in dict.fromkeys(names) if name in specs and not specs[name].quotes_page]


def _typed_ranges(parameters: Mapping[str, Sequence[str]]) -> list[str]:
    """Lists the ranges of versions in a query. The filter's form sends the parts of one apart."""
    parts = zip(*(parameters.get(key, ()) for key in _RANGE_PARTS), strict=False)
    joined = [f"{label}:{product.strip()} {bounds.strip()}".removeprefix(":") for label, product, bounds in parts]
    return [*parameters.get("version", ()), *joined]


def filtered_ranges(request: HttpRequest) -> list[VersionRange]:
    """Gives a range for each product whose version the list is filtered by."""
    ranges = {}
    for text in _typed_ranges(dict(request.GET.lists())):
        with suppress(ValueError):  # the filter reports it
            wanted = versions.parse(text)
            ranges[wanted.label, wanted.product] = wanted
    return list(ranges.values())


class ResultFilter(admin.ListFilter):
    """Filters by any number of labels, findings, ranges of versions and registrars."""

    title = "result"
    template = "admin/scans/domain/result_filter.html"

    def __init__(self, request: HttpRequest, params: dict[str, list[str]], model: Any, model_admin: Any) -> None:
        super().__init__(request, params, model, model_admin)
        self.chosen = {key: list(params.pop(key, [])) for key in self.expected_parameters()}
        self.match_any = _ANY in self.chosen.pop("match")
        self.chosen["registrar"] = [_registrar_as_stored(each) for each in self.chosen["registrar"]]
        self.chosen["version"] = _typed_ranges(self.chosen)
        for key in _RANGE_PARTS:
            del self.chosen[key]
        # The filter's form sends a label's name and its value apart.
        for name, value in zip(self.chosen.pop("label_name"), self.chosen.pop("label_value"), strict=False):
            spec = label_specs().get(name)
            typed = value.strip()
            self.chosen["label"].append(
                f"{name}:{label_values.as_in_use(name, typed) if spec and spec.facet else typed}"
            )

    def has_output(self) -> bool:
        return True

    def expected_parameters(self) -> list[Any]:
        return ["label", "finding", "version", "registrar", "match", "label_name", "label_value", *_RANGE_PARTS]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Domain]) -> QuerySet[Domain]:
        if self.chosen["registrar"]:
            queryset = queryset.filter(registrar__in=self.chosen["registrar"])
        try:
            labels, findings, ranges = (self.chosen[key] for key in ("label", "finding", "version"))
            return search.with_results(queryset, labels, findings, self.match_any, ranges)
        except ValueError as error:
            messages.error(request, f"{error}.")
            return queryset.none()

    def choices(self, changelist: ChangeList) -> Iterator[Any]:
        chosen = self.chosen | {"match": [_ANY] if self.match_any else []}

        def link(key: str, values: list[str]) -> str:
            wanted: dict[str, Any] = {name: each or None for name, each in (chosen | {key: values}).items()}
            return changelist.get_query_string(wanted, _FORM_FIELDS)

        def option(key: str, value: str, text: str) -> dict[str, str]:
            return {"text": text, "link": link(key, list(dict.fromkeys([*chosen[key], value])))}

        groups = {
            headline.title: [option("label", f"{name}:{value}", value.replace("_", " ")) for value in headline.tones]
            for name, headline in HEADLINES.items()
        }
        groups["Abuse"] = [option("label", "abuse.flagged:true", "flagged")]
        groups["Finding"] = [option("finding", code, kind.title) for code, kind in finding_kinds().items()]
        others = {key: values for key, values in changelist.filter_params.items() if not key.startswith(_FORM_FIELDS)}
        yield {
            "active": self._active(link),
            "match_any": self.match_any,
            "other_match": link("match", [] if self.match_any else [_ANY]) if self._subject_count() > 1 else "",
            "groups": groups,
            "labels": [spec for spec in label_specs().values() if spec.facet or spec.many],
            "products": [label_specs()[name] for name in versions.product_labels()],
            "kept": [(key, value) for key, values in (others | chosen).items() for value in values],
        }

    def _subject_count(self) -> int:
        labels = {each.partition(":")[0] for each in self.chosen["label"]}
        return len(labels) + len(self.chosen["finding"]) + len(self.chosen["version"])

    def _active(self, link: Callable[[str, list[str]], str]) -> list[dict[str, str]]:
        """Describes each filter in force, with the word that joins it to the one before and a link without it."""
        rows = []
        last_subject = ""
        for key, values in self.chosen.items():
            for value in sorted(values):
                subject = {"label": value.partition(":")[0], "registrar": key}.get(key, value)
                is_alternative = subject == last_subject or (self.match_any and key != "registrar")
                rows.append(
                    {
                        "joint": "or" if is_alternative else "and",
                        "text": search.describe_filter(key, value),
                        "link": link(key, [other for other in values if other != value]),
                    }
                )
                last_subject = subject
        return rows


class ZoneFilter(admin.SimpleListFilter):
    title = parameter_name = "zone"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [*((str(zone.pk), str(zone)) for zone in Zone.objects.order_by("pk")[:30]), ("0", "scanned by hand")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Domain]) -> QuerySet[Domain]:
        if (value := self.value()) is None:
            return queryset
        if not value.isdecimal() or len(value) >= 18:
            return queryset.none()
        return queryset.filter(zone=int(value) or None)
