"""Writes cases as the release kept them, one for each problem, migrates them, and prints what they have become."""

import json
from datetime import timedelta

import django
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

KIT = "<title>Log in</title><p>Your account is on hold, so confirm your card now.</p><input type=password>"


def write(apps):
    def create(model, **values):
        return apps.get_model("abuse", model).objects.create(**values)

    def ago(days):
        return now - timedelta(days=days)

    def case(pk, name, problem, state, days, pages=(), snapshot=None, **values):
        domain, _ = apps.get_model("scans", "Domain").objects.get_or_create(name=name, registrar="One")
        values = {"url": f"http://{name}/", "deadline": now, "has_evidence": True} | values
        if state in ("confirmed", "dismissed"):
            values["decided_at"] = ago(days - 1)
        row = create("Case", pk=pk, domain=domain, problem=problem, state=state, opened_at=ago(days), **values)
        create("Evidence", case=row, scanned_at=ago(days), snapshot=json.dumps(snapshot or {}))
        create("CaseEvent", case=row, what=f"History of {pk}.")
        for url, status, source in pages:
            page = {"url": url, "status": status, "source": source, "content_type": "text/html", "body": KIT.encode()}
            create("EvidencePage", case=row, collected_at=ago(days), **page)
        return row

    now = timezone.now()
    login, missing = "http://a.test/login", "http://a.test/missing"
    pages = [(missing, 404, "report"), (login, 200, "report")]
    reported = case(14, "a.test", "reported", "confirmed", 3, pages, url=missing, abuse="other")
    kit = case(19, "a.test", "phishing", "confirmed", 3, pages[1:], url=login, abuse="phishing", firing=True)
    case(20, "a.test", "lookalike", "confirmed", 3, abuse="impersonation")
    case(2, "a.test", "generated_name", "dismissed", 200)
    for url in (missing, login):
        create("Report", domain=kit.domain, url=url, source="ann", reported_at=ago(3), verified_at=ago(2))
    for each in (kit, reported):
        create("Notice", domain=each.domain, case=each, collected_at=now, state="sent")
    create("Disclosure", domain=kit.domain, case=kit, collected_at=now, state="sent")

    former = case(30, "b.test", "phishing", "dismissed", 9, ended_at=ago(5))
    create("CaseEvent", case=former, what="The name has a new holder.", at=ago(5))
    case(31, "b.test", "fake_shop", "open", 4, [("http://b.test/sale", 200, "crawl")], url_in_evidence=True)

    expired = "http://c.test/pay"
    chain = {"hops": [{"url": expired, "status": 200, "address": ""}], "end": "reply"}
    case(40, "c.test", "reported", "confirmed", 50, snapshot={"reported": [chain]}, url=expired, abuse="scam")


def read():
    from abuse.models import Case

    return {
        case.pk: {
            "case": [case.state, case.abuse, case.source, case.needs_verdict, bool(case.ended_at), case.former_holder],
            "merged": sorted(case.merged.values_list("pk", flat=True)),
            "signals": sorted(case.signals.values_list("name", flat=True)),
            "urls": {
                url.url: [url.verdict, bool(url.fingerprint), bool(url.check_at), bool(url.quoted_at)]
                for url in case.urls.all()
            },
            "seen_up": case.urls.exclude(seen_up_at=None).exists(),
            "history": case.events.filter(what__startswith="History").count(),
            "told": [
                each.filter(confirmation=case.confirmation).count() for each in (case.notice_set, case.disclosures)
            ],
        }
        for case in Case.objects.all()
    }


if __name__ == "__main__":
    django.setup()
    write(MigrationExecutor(connection).migrate([("abuse", "0006_report_lists")]).apps)
    call_command("migrate", verbosity=0)
    print(json.dumps(read()))
