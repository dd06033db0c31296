"""What strangers send to the desk, by mail or through the public form."""

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from abuse.models.cases import Case
from abuse.models.notices import Notice
from scans.models import Domain


class InboxMessage(models.Model):
    """A mail or a filled-in form. It may quote a page, so it is content. Attachments are not kept."""

    class Kind(models.TextChoices):
        REPORT = "report", "report by mail"
        FORM = "form", "report by form"
        REPLY = "reply", "reply"
        BOUNCE = "bounce", "bounce"
        AUTOMATIC = "automatic", "automatic message"
        UNREADABLE = "unreadable", "unreadable mail"

    key = models.CharField(max_length=64, unique=True)  # a mail's hash, or a form's receipt
    kind = models.CharField(max_length=10, choices=Kind)
    received_at = models.DateTimeField("received", default=timezone.now, db_index=True)
    sender = models.TextField(blank=True)  # as claimed
    subject = models.TextField(blank=True)
    text = models.TextField(blank=True)
    result = models.TextField(blank=True)
    dropped = models.TextField(blank=True)  # the first entries that gave no report, one a line
    notice = models.ForeignKey(Notice, models.SET_NULL, null=True, blank=True, related_name="answers")
    needs_attention = models.BooleanField(default=False)

    class Meta:
        default_permissions = ("view", "change")
        indexes = [models.Index(fields=["id"], condition=models.Q(needs_attention=True), name="inbox_unhandled")]

    def __str__(self) -> str:
        return f"Message {self.pk}"


class InboxLink(models.Model):
    """Joins a message to a domain that it is about, and to its case."""

    message = models.ForeignKey(InboxMessage, models.CASCADE, related_name="links")
    domain = models.ForeignKey(Domain, models.CASCADE, related_name="+")
    case = models.ForeignKey(Case, models.SET_NULL, null=True, related_name="inbox_links")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.domain.name


class MailboxPosition(models.Model):
    """Says how far a folder has been read. A person may read it too, so its flags cannot tell."""

    folder = models.CharField(max_length=64, unique=True)  # a hash of server, user and folder
    uid_validity = models.BigIntegerField(default=0)
    last_uid = models.BigIntegerField(default=0)
    caught_up_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"up to {self.last_uid}"


class ReportForm(models.Model):
    """The settings of the public form. There is one row."""

    enabled = models.BooleanField("Let the public report abuse at /report/", default=False)
    per_address = models.PositiveIntegerField(
        "reports an hour from one address", default=10, validators=[MinValueValidator(1), MaxValueValidator(1000)]
    )
    in_all = models.PositiveIntegerField(
        "reports an hour in all", default=300, validators=[MinValueValidator(1), MaxValueValidator(100_000)]
    )

    class Meta:
        verbose_name = verbose_name_plural = "public report form"
        default_permissions = ("view", "change")

    def __str__(self) -> str:
        return "Public report form"

    @classmethod
    def current(cls) -> "ReportForm":
        return cls.objects.first() or cls(pk=1)


class FormUse(models.Model):
    """One use of the public form, for its rate limit."""

    client = models.CharField(max_length=64)  # a keyed hash of the address
    used_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.client
