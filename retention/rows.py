"""The usual holding: the rows of one model, each with its collection time."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any

from django.db import connection
from django.db.models import BinaryField, F, Func, IntegerField, Model, Q, QuerySet, Value
from django.db.models.lookups import GreaterThan

from retention.holding import SLICE, Attachment, Due, Holding, Subject
from retention.registry import holdings


def delete_slice(rows: QuerySet[Any]) -> int:
    """Deletes up to SLICE of these rows, and gives their number."""
    # The condition is applied again outside, because a scan may refresh a row that has just been picked.
    picked = rows.filter(pk__in=rows.order_by().values("pk")[:SLICE])
    return picked.delete()[1].get(rows.model._meta.label, 0)


def until_done(remove_slice: Callable[[], int]) -> Iterator[int]:
    """Calls the function until it returns 0, and yields each count."""
    return iter(remove_slice, 0)


def holds_bytes(field: str, text: str) -> Q:
    needle = Value(text.encode(), BinaryField())
    if connection.vendor == "postgresql":
        place = Func(needle, F(field), function="position", arg_joiner=" IN ", output_field=IntegerField())
    else:
        place = Func(F(field), needle, function="instr", output_field=IntegerField())
    return Q(GreaterThan(place, 0))


class Rows(Holding):
    """Purges, erases and downloads the rows of one model.

    `time`: the indexed field that says when a row was collected. A row in which it is null is never purged.
    `domain`: the path to the row's Domain ("case__domain"), or a function from a Subject to a Q, or None.
    `blank`: set these fields to these values, and keep the row. In a large table, let it set `time` to None too.
    `where`: only these rows.
    """

    def __init__(
        self,
        model: type[Model],
        data_class: str,
        time: str = "collected_at",
        *,
        domain: str | Callable[[Subject], Q] | None = "domain",
        blank: Mapping[str, Any] | None = None,
        where: Q | None = None,
        name: str = "",
        keep: timedelta | None = None,
        position: int = 50,
    ) -> None:
        self.model = model
        self.models = (model,)
        self.data_class = data_class
        self.time = time
        self.domain = domain
        self.blank = dict(blank or {})
        self.where = where or Q()
        self.name = name or str(model._meta.verbose_name_plural)
        self.keep = keep
        self.position = position

    def rows(self) -> QuerySet[Any]:
        rows = self.model._base_manager.filter(self.where).order_by()
        blanked = [(f"{name}__isnull", True) if value is None else (name, value) for name, value in self.blank.items()]
        return rows.exclude(*blanked) if blanked else rows

    def expired(self, due: Due) -> QuerySet[Any]:
        condition = Q(**{f"{self.time}__lt": due.before})
        if due.future:
            condition |= Q(**{f"{self.time}__gte": due.future})
        return self.rows().filter(condition)

    def about(self, subject: Subject) -> QuerySet[Any]:
        if self.domain is None:
            return self.rows().none()
        if callable(self.domain):
            return self.rows().filter(self.domain(subject))
        return self.rows().filter(**{f"{self.domain}__in": subject.ids})

    def remove_slice(self, rows: QuerySet[Any]) -> int:
        if self.blank:
            return rows.filter(pk__in=rows.values("pk")[:SLICE]).update(**self.blank)
        return delete_slice(rows)

    def oldest(self) -> datetime | None:
        dated = self.rows().filter(**{f"{self.time}__isnull": False})
        found: datetime | None = dated.order_by(self.time).values_list(self.time, flat=True).first()
        return found

    def count(self, due: Due) -> int:
        return self.expired(due).count()

    def purge(self, due: Due) -> int:
        return self.remove_slice(self.expired(due))

    def erase(self, subject: Subject) -> Iterable[int]:
        rows = self.about(subject)
        return until_done(lambda: self.remove_slice(rows))

    def erase_late_arrivals(self, subject: Subject, start: datetime, end: datetime) -> int:
        rows = self.about(subject).filter(**{f"{self.time}__lt": start})
        return sum(until_done(lambda: self.remove_slice(rows)))

    def download(self, subject: Subject, cutoff: datetime) -> Iterable[Mapping[str, Any] | Attachment]:
        rows = self.about(subject).exclude(**{f"{self.time}__lt": cutoff})
        return rows.order_by(self.time).values(*self._own_fields()).iterator()

    def _own_fields(self) -> list[str]:
        """Lists the fields to download, without those that another holding keeps under a limit of its own."""
        if self.blank:
            return list(dict.fromkeys(["pk", self.time, *self.blank]))
        parts = [each for each in holdings() if isinstance(each, Rows) and each.model is self.model]
        taken = {name for part in parts for name in part.blank}
        return [field.attname for field in self.model._meta.concrete_fields if field.name not in taken]
