"""Abuse cases. A case is one incident on one domain, from its first report or signal until it is closed."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from classification.signals import RELATED, REPORTED, abuse_signals
from scans.limits import cutoffs
from scans.models import Domain


def problems() -> dict[str, str]:
    """Returns the choices of Case.problem. A migration stores this function, so plug-ins cause no new one."""
    titles = {name: signal.title for name, signal in abuse_signals().items()}
    return titles | {REPORTED: "Reported", RELATED: "Related to another case"}


def signal_title(name: str) -> str:
    """Returns a signal's title, or its name in words if no classifier has that name."""
    return problems().get(name) or name.replace("_", " ").capitalize()


class CaseState(models.TextChoices):
    OPEN = "open", "open"
    ON_HOLD = "on_hold", "on hold"
    CONFIRMED = "confirmed", "confirmed"
    MITIGATED = "mitigated", "mitigated"
    DISMISSED = "dismissed", "dismissed"
    LAPSED = "lapsed", "ended"


UNDECIDED = (CaseState.OPEN, CaseState.ON_HOLD)
LIVE = (*UNDECIDED, CaseState.CONFIRMED)


class Verdict(models.TextChoices):
    CONFIRMED = "confirmed", "confirmed"
    DISMISSED = "dismissed", "dismissed"


class Source(models.TextChoices):
    """What opened a case."""

    SIGNAL = "signal", "a signal"
    FEED = "feed", "a feed"
    PERSON = "person", "a person"
    FORM = "form", "the public form"
    MAIL = "mail", "the mailbox"


class Outcome(models.TextChoices):
    DISMISSED = "dismissed", "dismissed"
    REMOVED = "removed", "the pages are gone"
    SUSPENDED = "suspended", "the name was suspended"
    LEFT_ZONE = "left_zone", "the name left the zone"
    BY_HAND = "by_hand", "closed by an analyst"
    NEW_HOLDER = "new_holder", "the name has a new holder"
    EXPIRED = "expired", "it expired"


class Abuse(models.TextChoices):
    PHISHING = "phishing", "phishing"
    FAKE_SHOP = "fake_shop", "a fake shop"
    SCAM = "scam", "a scam"
    COMPROMISED = "compromised", "a hacked site"
    IMPERSONATION = "impersonation", "impersonation of a brand"
    MALWARE = "malware", "malware"
    BOTNET = "botnet", "a botnet"
    OTHER = "other", "other abuse"


class Origin(models.TextChoices):
    """The values of the label abuse.origin."""

    HACKED = "hacked", "hacked site"
    MALICIOUS = "malicious_registration", "malicious registration"
    UNKNOWN = "unclear", "unclear"


class CaseQuerySet(models.QuerySet["Case"]):
    def unexpired(self) -> "CaseQuerySet":
        return self.filter(opened_at__gte=cutoffs()["web"])

    def current(self) -> "CaseQuerySet":
        """Selects each domain's latest case under its present holder, even if that is closed."""
        return self.filter(ended_at=None)

    def live(self) -> "CaseQuerySet":
        return self.filter(state__in=LIVE)

    def undecided(self) -> "CaseQuerySet":
        return self.filter(needs_verdict=True)


class Case(models.Model):
    domain = models.ForeignKey(Domain, models.CASCADE, related_name="cases")
    state = models.CharField(max_length=10, choices=CaseState, default=CaseState.OPEN)
    needs_verdict = models.BooleanField(default=True)  # it is open, or has got a new URL since it was confirmed
    revision = models.PositiveIntegerField(default=0)  # goes up whenever there is something new to look at
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+")
    deadline = models.DateTimeField(db_index=True)
    rank = models.PositiveSmallIntegerField(default=0)
    # The time of the scan, report or crawl that opened it. All of it expires from then, and older evidence sooner.
    opened_at = models.DateTimeField(default=timezone.now, db_index=True)
    source = models.CharField(max_length=10, choices=Source, default=Source.SIGNAL)
    registrar = models.CharField(max_length=200, blank=True)  # when it was opened

    # The leading signal and URL, for lists. A crawled page's URL is content, so this one then ends at the host.
    problem = models.CharField(max_length=30, choices=problems)
    score = models.FloatField(null=True, blank=True)
    url = models.TextField(blank=True)
    origin = models.CharField(max_length=30, choices=Origin, default=Origin.UNKNOWN)
    has_evidence = models.BooleanField(default=False)

    verdict = models.CharField(max_length=10, choices=Verdict, blank=True)
    abuse = models.CharField(max_length=20, choices=Abuse, blank=True)  # what was confirmed
    decided_at = models.DateTimeField(null=True, blank=True, db_index=True)
    decided_by = models.CharField(max_length=200, blank=True)
    # Goes up when further URLs are confirmed and when the abuse returns. Each value is worth one notice.
    confirmation = models.PositiveIntegerField(default=0)
    confirmed_at = models.DateTimeField(null=True, blank=True)  # when it last went up

    outcome = models.CharField(max_length=10, choices=Outcome, blank=True)
    mitigated_at = models.DateTimeField(null=True, blank=True)
    closed_at = models.DateTimeField(null=True, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)  # the holder changed, or a later case took its place
    former_holder = models.BooleanField(default=False)  # its verdicts say nothing of the present holder's pages

    objects = CaseQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["domain"], condition=models.Q(ended_at=None), name="one_current_case")
        ]
        indexes = [
            models.Index(fields=["-rank", "id"], name="case_rank"),
            models.Index(fields=["state", "-rank", "id"], name="case_queue"),
            models.Index(fields=["-rank", "id"], condition=models.Q(needs_verdict=True), name="case_to_decide"),
        ]

    def __str__(self) -> str:
        return f"{self.domain.name}: {self.get_problem_display().lower()}"

    def get_problem_display(self) -> str:  # type: ignore[no-redef]
        return signal_title(self.problem)

    @property
    def is_live(self) -> bool:
        return self.state in LIVE

    @property
    def public_state(self) -> str:
        """Returns the state as the command and the API give it."""
        if self.state in UNDECIDED:
            return "open"
        return "confirmed" if self.is_live else "closed"

    @property
    def is_overdue(self) -> bool:
        return self.needs_verdict and self.deadline < timezone.now()


class CaseEvent(models.Model):
    """A line of a case's history, with the analyst's note if there was one."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="events")
    at = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=200, blank=True)  # empty: zonewatch itself
    what = models.TextField()
    note = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.what


class MergedCase(models.Model):
    """A case of an earlier release that is now part of another. Notices and replies may still quote its number."""

    id = models.BigIntegerField(primary_key=True)
    case = models.ForeignKey(Case, models.CASCADE, related_name="merged")
    record = models.JSONField()  # its columns and its snapshot, as they were

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"case {self.pk}"
