"""Works on the demo's cases as analysts would, so that the desk shows one at each step."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from email.message import EmailMessage

from django.db.models import DateTimeField, F
from django.utils import timezone

from abuse import verdicts
from abuse.inbox.receiving import receive
from abuse.models import Case, CaseEvent, Disclosure, InboxMessage, Notice, PlaybookRun, Registrar, RegistryRequest
from abuse.playbooks import steps
from abuse.risk.scoring import score_pending
from abuse.suspensions import approvals, watching
from abuse.suspicious.reporting import report_text
from demo import registry_data
from demo.practice import PracticeDomain, PracticeZone, showcase_pages
from demo.registry_data import ACTOR
from demo.staging import shops

SECOND_PERSON = "the demo's second analyst"
_HACKED = "riverside-florist.test"
_HONEST = "stale-bakes.test"


def _mail(sender: str, subject: str, text: str) -> None:
    message = EmailMessage()
    message["From"] = sender
    message["To"] = "abuse@registry.test"
    message["Subject"] = subject
    message.set_content(text)
    receive(message.as_bytes())


def report(domains: list[PracticeDomain]) -> None:
    """Brings in the reports: by mail, and from an analyst."""
    for domain in domains:
        urls = "\n".join(domain.reported_urls)
        if domain.name == _HACKED:
            _mail("cert@practice-bank.test", "Phishing page", f"Please have this phishing page removed:\n\n{urls}")
        elif urls:
            report_text(urls, ACTOR)
    _mail("reader@postbox.test", "Is this site safe?", f"My browser warns me about https://{_HONEST}/")
    _mail("buyer@postbox.test", "My shoes never came", "I paid one of your shops, but I forget its name. Can you help?")


def _case(name: str) -> Case:
    return Case.objects.current().get(domain__name=name)


def _pass_time(name: str, hours: float) -> None:
    """Moves the times of a case's work back, as if these hours had passed."""
    case = _case(name)
    parts = [model.objects.filter(case=case) for model in (CaseEvent, Disclosure, Notice, PlaybookRun, RegistryRequest)]
    messages = InboxMessage.objects.filter(links__case=case)
    for rows in (Case.objects.filter(pk=case.pk), case.domain.reports.all(), messages, *parts):
        times = [field.name for field in rows.model._meta.fields if isinstance(field, DateTimeField)]
        rows.update(**{field: F(field) - timedelta(hours=hours) for field in times})


def _carry_out_step(name: str) -> None:
    run = _case(name).playbook_run
    assert run.next_step_id
    steps.carry_out(run.pk, run.next_step_id, ACTOR)


def _confirm(name: str, note: str, after_hours: float, further_steps: int = 0) -> None:
    """Confirms a case and notifies everyone. Each further step of its playbook is carried out once it is due."""
    _pass_time(name, after_hours)
    verdicts.decide_domains([name], "confirmed", ACTOR, note)
    _carry_out_step(name)
    for _ in range(further_steps):
        due_at = _case(name).playbook_run.due_at
        assert due_at
        _pass_time(name, (due_at - timezone.now()) / timedelta(hours=1) + 0.25)
        _carry_out_step(name)


def work_on_cases(zone: PracticeZone, domains: list[PracticeDomain], scan: Callable[[], None]) -> None:
    """Takes a case as far as each step, and leaves the others to the visitor. `scan` does the scans that are due."""
    for name in sorted({domain.registrar for domain in domains}):
        Registrar.objects.update_or_create(name=name, defaults={"address": f"abuse@{name.split()[0].lower()}.test"})
    reminded, proposed, suspended, removed = shops(domains)[:4]
    note = "The same template as the other shops, and no way to reach the seller."
    _pass_time(_HONEST, 0.5)
    verdicts.decide_domains([_HONEST], "dismissed", ACTOR, "Its certificate has expired. That is no abuse.")
    _confirm(_HACKED, "A copy of a login page, hidden in the florist's uploads.", after_hours=1)
    _confirm(reminded, note, after_hours=3, further_steps=1)
    _confirm(proposed, note, after_hours=2, further_steps=2)
    _confirm(suspended, note, after_hours=5, further_steps=2)
    approvals.approve(_case(suspended).registry_requests.get(), SECOND_PERSON)
    _confirm(removed, note, after_hours=4)
    _pass_time(removed, 9)

    # The registry takes one shop out of the zone, a hoster closes another, and their holder registers a new name.
    closed = showcase_pages.placeholder("Account Suspended", "This account has been suspended.")
    zone.add(replace(zone.domains[suspended], delegation="absent"), replace(zone.domains[removed], pages=closed))
    registry_data.register_next_shop(zone, zone.domains[suspended])
    score_pending()
    scan()
    watching.watch()
