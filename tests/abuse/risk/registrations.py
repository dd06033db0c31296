"""Registrations and verdicts, made as users make them."""

import csv
import io
import json
from datetime import timedelta

from django.core.management import call_command
from django.utils import timezone

from abuse import cases, verdicts
from scans.models import Domain

COLUMNS = ["domain", "created", "registrar", "email", "holder id", "holder", "phone", "verified", "deleted at"]


def ago(**span):
    return (timezone.now() - timedelta(**span)).replace(second=30, microsecond=0)


def row(name, days=1, **values):
    given = {key.replace("_", " "): value for key, value in values.items()}
    return {"domain": f"{name}.test", "created": "" if days is None else ago(days=days)} | given


def table(rows):
    writer = csv.DictWriter(text := io.StringIO(), COLUMNS)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def decide(names, verdict="confirmed", **details):
    domains = Domain.objects.filter(name__in=[f"{name}.test" for name in names])
    ids = [cases.raise_signal(domain, "reported").pk for domain in domains]
    verdicts.decide(ids, verdict, "analyst", **details)
    return ids


def output(*arguments):
    call_command(*arguments, stdout=(text := io.StringIO()))
    return text.getvalue()


def shown(name):
    return json.loads(output("show", f"{name}.test", "--json"))["labels"]
