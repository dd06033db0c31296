"""What the desk sends: notices of cases and faults, digests to registrars, and hand-overs to a CSIRT."""

import uuid

from django.db import models
from django.utils import timezone

from abuse.models.cases import Case
from abuse.parties import languages
from core.fields import EncryptedField
from scans.models import Domain


class Delivery(models.TextChoices):
    QUEUED = "queued", "queued"
    SENDING = "sending", "being sent"
    SENT = "sent", "sent"
    UNCERTAIN = "uncertain", "may have been sent"
    FAILED = "failed", "failed"
    CANCELLED = "cancelled", "cancelled"


NOT_DELIVERED = (Delivery.FAILED, Delivery.CANCELLED)  # a person may try these again


class Party(models.TextChoices):
    HOLDER = "holder", "holder"
    TECH = "tech", "technical contact"
    REGISTRAR = "registrar", "registrar"
    HOSTER = "hoster", "hoster"


def usual_fault_codes() -> list[str]:
    return [
        "dns.lame_server",
        "dnssec.bad_signature",
        "dnssec.ds_mismatch",
        "dnssec.expired_signature",
        "dnssec.expiring_signature",
    ]


class NoticeSettings(models.Model):
    """Says what is sent automatically. There is one row."""

    automatic_abuse = models.BooleanField(
        "Send the holder's abuse notice automatically",
        default=False,
        help_text="For cases that are confirmed from now on, 15 minutes after the verdict, whatever their playbook.",
    )
    automatic_abuse_since = models.DateTimeField(null=True, editable=False)
    automatic_faults = models.BooleanField(
        "Send fault notices automatically", default=False, help_text="For every fault on the list, present ones too."
    )
    automatic_digests = models.BooleanField(
        "Send digests automatically", default=False, help_text="Weekly, to each registrar that has an address here."
    )
    fault_codes = models.JSONField("findings that count as faults", default=usual_fault_codes, blank=True)
    language = models.CharField(
        "default language",
        max_length=2,
        choices=languages.choices,
        default=languages.ENGLISH,
        help_text="For recipients whose language is not known, or has no template.",
    )
    ask_rdap = models.BooleanField(
        "Look up hosters in RDAP",
        default=False,
        help_text="Sends the IP addresses of confirmed pages to the regional internet registries.",
    )
    rdap_bootstrap_url = models.CharField(
        "RDAP bootstrap URL",
        max_length=500,
        default="https://data.iana.org/rdap/",
        help_text="The folder that holds ipv4.json and ipv6.json, which say what server to ask.",
    )

    class Meta:
        verbose_name = verbose_name_plural = "notice settings"

    def __str__(self) -> str:
        return "Notice settings"


class NoticeTemplate(models.Model):
    class Kind(models.TextChoices):
        HACKED = "hacked", "Abuse on a site that was, or may have been, hacked"
        MALICIOUS = "malicious", "Abuse of a malicious registration"
        REGISTRAR = "registrar", "Abuse, to the registrar"
        HOSTER = "hoster", "Abuse, to the hoster"
        REMINDER = "reminder", "Reminder of abuse"
        FAULT = "fault", "Configuration fault"
        DIGEST = "digest", "Digest for a registrar"
        CAMPAIGN = "campaign", "Campaign, to a holder"
        CAMPAIGN_DIGEST = "campaign_digest", "Campaign, to a registrar"

    kind = models.CharField(max_length=20, choices=Kind)
    language = models.CharField(max_length=2, choices=languages.choices, default=languages.ENGLISH)
    subject = models.CharField(max_length=200)
    body = models.TextField(max_length=20_000)
    active = models.BooleanField("in use", default=True)

    class Meta:
        ordering = ["language", "id"]
        constraints = [models.UniqueConstraint(fields=["kind", "language"], name="one_template")]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} ({self.get_language_display()})"


class Fault(models.Model):
    """A finding that a holder should hear of, from when it was first seen until it was fixed."""

    domain = models.ForeignKey(Domain, models.CASCADE, related_name="faults")
    code = models.CharField(max_length=100)
    message = models.TextField()
    seen_at = models.DateTimeField("first seen", db_index=True)
    mended_at = models.DateTimeField(null=True, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)  # the holder changed, or it has been fixed for a while

    class Meta:
        verbose_name = "configuration fault"
        constraints = [
            models.UniqueConstraint(fields=["code", "domain"], condition=models.Q(ended_at=None), name="one_fault")
        ]

    def __str__(self) -> str:
        return f"{self.domain.name}: {self.code}"


class Registrar(models.Model):
    name = models.CharField(max_length=200, unique=True, help_text="Exactly as the imported domains spell it.")
    address = models.EmailField(help_text="Its abuse notices and digests go here.")
    language = models.CharField(max_length=2, choices=languages.choices, blank=True, help_text="Empty: the default.")
    last_digest_at = models.DateTimeField("last digest", null=True, editable=False)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Notice(models.Model):
    """One mail, about a case or a fault, or a digest, or of a campaign."""

    domain = models.ForeignKey(Domain, models.CASCADE, null=True, related_name="notices")
    case = models.ForeignKey(Case, models.CASCADE, null=True)
    confirmation = models.PositiveIntegerField(default=0)  # the case's, when this was written
    fault = models.OneToOneField(Fault, models.CASCADE, null=True)
    registrar = models.ForeignKey(Registrar, models.SET_NULL, null=True)
    campaign = models.ForeignKey("Campaign", models.CASCADE, null=True, related_name="notices")
    kind = models.CharField(max_length=20, choices=NoticeTemplate.Kind)
    party = models.CharField(max_length=10, choices=Party, default=Party.HOLDER)
    reminder = models.PositiveBigIntegerField(default=0)  # the id of the step that sent it; 0 for a first notice
    to = models.EmailField()
    subject = models.TextField()
    body = models.TextField()  # empty for a digest or a campaign, whose lines are rows that can each be erased
    collected_at = models.DateTimeField(db_index=True)  # of the data that it reports
    quoted_at = models.DateTimeField(null=True, db_index=True)  # of the crawled page whose URL it holds
    queued_at = models.DateTimeField(default=timezone.now)
    queued_by = models.CharField(max_length=200)

    state = models.CharField(max_length=10, choices=Delivery, default=Delivery.QUEUED)
    attempts = models.PositiveSmallIntegerField(default=0)
    attempt_at = models.DateTimeField(default=timezone.now)  # the next attempt, or when the last one began
    sent_at = models.DateTimeField(null=True)
    trouble = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["state", "attempt_at"], name="notice_outbox")]
        constraints = [
            models.UniqueConstraint(
                fields=["campaign", "to"], condition=models.Q(party="holder"), name="one_mail_per_holder"
            ),
            models.UniqueConstraint(fields=["campaign", "registrar"], name="one_digest_per_registrar"),
        ]

    def __str__(self) -> str:
        return self.subject

    @property
    def title(self) -> str:
        if self.campaign_id:
            return f"campaign mail to the {self.get_party_display()}"
        if self.kind == NoticeTemplate.Kind.DIGEST:
            return "digest to the registrar"
        return f"{'reminder' if self.reminder else 'notice'} to the {self.get_party_display()}"


class Recipient(models.Model):
    """A team that confirmed incidents may be handed to."""

    class Format(models.TextChoices):
        INTELMQ = "intelmq", "IntelMQ event"
        MISP = "misp", "MISP event"
        WEBHOOK = "webhook", "signed webhook"
        XARF = "xarf", "XARF report"

    class Distribution(models.IntegerChoices):
        ORGANISATION = 0, "the key's organisation only"
        COMMUNITY = 1, "this community"
        CONNECTED = 2, "connected communities"
        ALL = 3, "all communities"
        SHARING_GROUP = 4, "a sharing group"

    name = models.CharField(max_length=200, unique=True)
    format = models.CharField(max_length=10, choices=Format)
    url = models.CharField(
        "URL", max_length=500, help_text="Events are posted here. For MISP it ends in /events/add. Use https."
    )
    secret = EncryptedField(blank=True)
    ground = models.TextField(
        "usual ground", help_text="The agreement or law under which incidents are disclosed to this team."
    )
    distribution = models.PositiveSmallIntegerField(
        "MISP distribution",
        choices=Distribution,
        default=Distribution.ORGANISATION,
        blank=True,
        help_text="Who sees the event. If the key belongs to your own organisation, the first hides it from the team.",
    )
    sharing_group = models.PositiveIntegerField(
        "MISP sharing group", null=True, blank=True, help_text="Its ID on that server, for the last distribution."
    )
    active = models.BooleanField(default=True)

    class Meta:
        verbose_name = "hand-over recipient"
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Disclosure(models.Model):
    """One domain's incident, disclosed to one third party: a hand-over, a notice, or a line of a digest."""

    domain = models.ForeignKey(Domain, models.CASCADE, related_name="disclosures")
    case = models.ForeignKey(Case, models.CASCADE, null=True, related_name="disclosures")
    confirmation = models.PositiveIntegerField(default=0)  # the case's, when this was written
    fault = models.ForeignKey(Fault, models.CASCADE, null=True, related_name="disclosures")
    recipient = models.ForeignKey(Recipient, models.PROTECT, null=True)
    digest = models.ForeignKey(Notice, models.SET_NULL, null=True, related_name="lines")  # the mail that holds it
    party = models.CharField(max_length=10, choices=Party, blank=True)  # set for a notice only
    uuid = models.UUIDField(default=uuid.uuid4)  # the same in each attempt, so that a receiver can drop repeats
    to = models.TextField("to whom")
    ground = models.TextField()
    what = models.TextField()  # exactly as sent
    collected_at = models.DateTimeField(db_index=True)  # of the data that it reports
    quoted_at = models.DateTimeField(null=True, db_index=True)  # of the crawled page whose URL it holds
    queued_at = models.DateTimeField(default=timezone.now)
    queued_by = models.CharField(max_length=200)

    state = models.CharField(max_length=10, choices=Delivery, default=Delivery.QUEUED)
    attempts = models.PositiveSmallIntegerField(default=0)
    attempt_at = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(null=True)
    trouble = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["state", "attempt_at"], name="disclosure_outbox")]

    def __str__(self) -> str:
        return f"{self.domain.name} to {self.to}"


class SentMark(models.Model):
    """A file of the journal that this database knows of. See abuse.sent_log."""

    name = models.CharField(max_length=100, primary_key=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name
