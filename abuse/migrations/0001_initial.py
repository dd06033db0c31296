import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import abuse.models.cases
import abuse.models.notices


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("classification", "0004_desk_to_abuse"),
        ("scans", "0003_trail_and_tokens_to_core"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    # The tables exist already: the migration that this depends on has renamed them.
    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="Case",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("problem", models.CharField(choices=abuse.models.cases.problems, max_length=30)),
                        (
                            "state",
                            models.CharField(
                                choices=[
                                    ("open", "open"),
                                    ("on_hold", "on hold"),
                                    ("confirmed", "confirmed"),
                                    ("dismissed", "dismissed"),
                                    ("lapsed", "ended undecided"),
                                ],
                                default="open",
                                max_length=10,
                            ),
                        ),
                        ("deadline", models.DateTimeField(db_index=True)),
                        ("rank", models.PositiveSmallIntegerField(default=0)),
                        ("opened_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                        ("ended_at", models.DateTimeField(blank=True, null=True)),
                        ("score", models.FloatField(blank=True, null=True)),
                        ("url", models.TextField(blank=True)),
                        ("url_in_evidence", models.BooleanField(default=False)),
                        (
                            "origin",
                            models.CharField(
                                choices=[
                                    ("hacked", "hacked site"),
                                    ("malicious_registration", "malicious registration"),
                                    ("unclear", "unclear"),
                                ],
                                default="unclear",
                                max_length=30,
                            ),
                        ),
                        ("firing", models.BooleanField(default=False)),
                        ("has_evidence", models.BooleanField(default=False)),
                        (
                            "abuse",
                            models.CharField(
                                blank=True,
                                choices=[
                                    ("phishing", "phishing"),
                                    ("fake_shop", "a fake shop"),
                                    ("impersonation", "impersonation of a brand"),
                                    ("malware", "malware"),
                                    ("botnet", "a botnet"),
                                    ("other", "other abuse"),
                                ],
                                max_length=20,
                            ),
                        ),
                        ("decided_at", models.DateTimeField(blank=True, db_index=True, null=True)),
                        ("decided_by", models.CharField(blank=True, max_length=200)),
                        (
                            "domain",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE, related_name="cases", to="scans.domain"
                            ),
                        ),
                        (
                            "owner",
                            models.ForeignKey(
                                blank=True,
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                    ],
                ),
                migrations.CreateModel(
                    name="Feed",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("name", models.CharField(max_length=100, unique=True)),
                        ("address", models.CharField(max_length=2000)),
                        ("header", models.CharField(blank=True, max_length=2000)),
                        (
                            "every_minutes",
                            models.PositiveIntegerField(
                                validators=[
                                    django.core.validators.MinValueValidator(5),
                                    django.core.validators.MaxValueValidator(525600),
                                ],
                                verbose_name="minutes between fetches",
                            ),
                        ),
                        ("enabled", models.BooleanField(default=True)),
                        (
                            "due_at",
                            models.DateTimeField(
                                default=django.utils.timezone.now, editable=False, verbose_name="next fetch"
                            ),
                        ),
                        ("succeeded_at", models.DateTimeField(editable=False, null=True, verbose_name="last success")),
                        ("error", models.TextField(blank=True, editable=False)),
                        ("summary", models.TextField(blank=True, editable=False, verbose_name="last result")),
                    ],
                    options={
                        "verbose_name": "abuse feed",
                    },
                ),
                migrations.CreateModel(
                    name="NoticeSettings",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        (
                            "automatic_abuse",
                            models.BooleanField(
                                default=False,
                                help_text="For cases that are confirmed from now on, 15 minutes after the verdict.",
                                verbose_name="Send abuse notices automatically",
                            ),
                        ),
                        ("automatic_abuse_since", models.DateTimeField(editable=False, null=True)),
                        (
                            "automatic_faults",
                            models.BooleanField(
                                default=False,
                                help_text="For every fault on the list, present ones too.",
                                verbose_name="Send fault notices automatically",
                            ),
                        ),
                        (
                            "automatic_digests",
                            models.BooleanField(
                                default=False,
                                help_text="Weekly, to each registrar that has an address here.",
                                verbose_name="Send digests automatically",
                            ),
                        ),
                        (
                            "fault_codes",
                            models.JSONField(
                                blank=True,
                                default=abuse.models.notices.usual_fault_codes,
                                verbose_name="findings that count as faults",
                            ),
                        ),
                    ],
                    options={
                        "verbose_name": "notice settings",
                        "verbose_name_plural": "notice settings",
                    },
                ),
                migrations.CreateModel(
                    name="NoticeTemplate",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        (
                            "kind",
                            models.CharField(
                                choices=[
                                    ("hacked", "Abuse on a site that was, or may have been, hacked"),
                                    ("malicious", "Abuse of a malicious registration"),
                                    ("fault", "Configuration fault"),
                                    ("digest", "Digest for a registrar"),
                                ],
                                max_length=10,
                                unique=True,
                            ),
                        ),
                        ("subject", models.CharField(max_length=200)),
                        ("body", models.TextField(max_length=20000)),
                    ],
                    options={
                        "ordering": ["id"],
                    },
                ),
                migrations.CreateModel(
                    name="Recipient",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("name", models.CharField(max_length=200, unique=True)),
                        (
                            "format",
                            models.CharField(
                                choices=[
                                    ("intelmq", "IntelMQ event"),
                                    ("misp", "MISP event"),
                                    ("webhook", "signed webhook"),
                                ],
                                max_length=10,
                            ),
                        ),
                        (
                            "url",
                            models.CharField(
                                help_text="Events are posted here. For MISP it ends in /events/add. Use https.",
                                max_length=500,
                                verbose_name="URL",
                            ),
                        ),
                        ("secret", models.CharField(blank=True, max_length=500)),
                        (
                            "ground",
                            models.TextField(
                                help_text="The agreement or law under which incidents are disclosed to this team.",
                                verbose_name="usual ground",
                            ),
                        ),
                        ("active", models.BooleanField(default=True)),
                    ],
                    options={
                        "verbose_name": "hand-over recipient",
                        "ordering": ["name"],
                    },
                ),
                migrations.CreateModel(
                    name="Registrar",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        (
                            "name",
                            models.CharField(
                                help_text="Exactly as the imported domains spell it.", max_length=200, unique=True
                            ),
                        ),
                        ("address", models.EmailField(help_text="Its digests go here.", max_length=254)),
                        ("last_digest_at", models.DateTimeField(editable=False, null=True, verbose_name="last digest")),
                    ],
                    options={
                        "verbose_name": "registrar digest",
                        "ordering": ["name"],
                    },
                ),
                migrations.CreateModel(
                    name="Evidence",
                    fields=[
                        (
                            "case",
                            models.OneToOneField(
                                on_delete=django.db.models.deletion.CASCADE,
                                primary_key=True,
                                serialize=False,
                                to="abuse.case",
                            ),
                        ),
                        ("scanned_at", models.DateTimeField(db_index=True)),
                        ("snapshot", models.TextField()),
                        ("reasons", models.JSONField(default=list)),
                        ("had_content", models.BooleanField(default=False)),
                    ],
                ),
                migrations.CreateModel(
                    name="CaseEvent",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("at", models.DateTimeField(default=django.utils.timezone.now)),
                        ("actor", models.CharField(blank=True, max_length=200)),
                        ("what", models.TextField()),
                        ("note", models.TextField(blank=True)),
                        (
                            "case",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE, related_name="events", to="abuse.case"
                            ),
                        ),
                    ],
                ),
                migrations.CreateModel(
                    name="CaseTrait",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("kind", models.CharField(max_length=20)),
                        ("value", models.CharField(max_length=253)),
                        (
                            "case",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE, related_name="traits", to="abuse.case"
                            ),
                        ),
                        (
                            "domain",
                            models.ForeignKey(
                                db_constraint=False,
                                db_index=False,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                to="scans.domain",
                            ),
                        ),
                    ],
                ),
                migrations.CreateModel(
                    name="EvidencePage",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("collected_at", models.DateTimeField(db_index=True)),
                        (
                            "source",
                            models.CharField(
                                choices=[
                                    ("scan", "main page"),
                                    ("report", "reported page"),
                                    ("crawl", "found by a crawl"),
                                ],
                                max_length=10,
                            ),
                        ),
                        ("url", models.TextField(blank=True)),
                        ("status", models.PositiveSmallIntegerField(default=0)),
                        ("content_type", models.CharField(blank=True, max_length=200)),
                        ("body", models.BinaryField(default=b"")),
                        ("title", models.TextField(blank=True)),
                        ("score", models.FloatField(blank=True, null=True)),
                        ("reasons", models.JSONField(default=list)),
                        (
                            "case",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE, related_name="pages", to="abuse.case"
                            ),
                        ),
                    ],
                ),
                migrations.CreateModel(
                    name="Fault",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("code", models.CharField(max_length=100)),
                        ("message", models.TextField()),
                        ("seen_at", models.DateTimeField(db_index=True, verbose_name="first seen")),
                        ("mended_at", models.DateTimeField(blank=True, null=True)),
                        ("ended_at", models.DateTimeField(blank=True, null=True)),
                        (
                            "domain",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE, related_name="faults", to="scans.domain"
                            ),
                        ),
                    ],
                    options={
                        "verbose_name": "configuration fault",
                    },
                ),
                migrations.CreateModel(
                    name="FeedEntry",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("digest", models.CharField(max_length=32)),
                        ("seen_at", models.DateTimeField(db_index=True)),
                        (
                            "domain",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="scans.domain"
                            ),
                        ),
                        (
                            "feed",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="+",
                                to="abuse.feed",
                            ),
                        ),
                    ],
                    options={
                        "verbose_name_plural": "feed entries",
                    },
                ),
                migrations.CreateModel(
                    name="Notice",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        (
                            "kind",
                            models.CharField(
                                choices=[
                                    ("hacked", "Abuse on a site that was, or may have been, hacked"),
                                    ("malicious", "Abuse of a malicious registration"),
                                    ("fault", "Configuration fault"),
                                    ("digest", "Digest for a registrar"),
                                ],
                                max_length=10,
                            ),
                        ),
                        ("to", models.EmailField(max_length=254)),
                        ("subject", models.TextField()),
                        ("body", models.TextField()),
                        ("collected_at", models.DateTimeField(db_index=True)),
                        ("queued_at", models.DateTimeField(default=django.utils.timezone.now)),
                        ("queued_by", models.CharField(max_length=200)),
                        (
                            "state",
                            models.CharField(
                                choices=[
                                    ("queued", "queued"),
                                    ("sending", "being sent"),
                                    ("sent", "sent"),
                                    ("uncertain", "may have been sent"),
                                    ("failed", "failed"),
                                    ("cancelled", "cancelled"),
                                ],
                                default="queued",
                                max_length=10,
                            ),
                        ),
                        ("attempts", models.PositiveSmallIntegerField(default=0)),
                        ("attempt_at", models.DateTimeField(default=django.utils.timezone.now)),
                        ("sent_at", models.DateTimeField(null=True)),
                        ("trouble", models.TextField(blank=True)),
                        (
                            "case",
                            models.OneToOneField(
                                null=True, on_delete=django.db.models.deletion.CASCADE, to="abuse.case"
                            ),
                        ),
                        (
                            "domain",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="notices",
                                to="scans.domain",
                            ),
                        ),
                        (
                            "fault",
                            models.OneToOneField(
                                null=True, on_delete=django.db.models.deletion.CASCADE, to="abuse.fault"
                            ),
                        ),
                        (
                            "registrar",
                            models.ForeignKey(
                                null=True, on_delete=django.db.models.deletion.SET_NULL, to="abuse.registrar"
                            ),
                        ),
                    ],
                ),
                migrations.CreateModel(
                    name="PageTraits",
                    fields=[
                        (
                            "domain",
                            models.OneToOneField(
                                db_constraint=False,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                primary_key=True,
                                related_name="+",
                                serialize=False,
                                to="scans.domain",
                            ),
                        ),
                        ("collected_at", models.DateTimeField(db_index=True)),
                        ("fingerprint", models.CharField(blank=True, max_length=64)),
                        ("favicon", models.BigIntegerField(null=True)),
                        ("band0", models.BigIntegerField(null=True)),
                        ("band1", models.BigIntegerField(null=True)),
                        ("band2", models.BigIntegerField(null=True)),
                        ("band3", models.BigIntegerField(null=True)),
                    ],
                    options={
                        "indexes": [
                            models.Index(
                                condition=models.Q(("favicon__isnull", False)),
                                fields=["favicon", "domain"],
                                name="page_favicon",
                            ),
                            models.Index(
                                condition=models.Q(("band0__isnull", False)),
                                fields=["band0", "domain"],
                                name="page_band0",
                            ),
                            models.Index(
                                condition=models.Q(("band1__isnull", False)),
                                fields=["band1", "domain"],
                                name="page_band1",
                            ),
                            models.Index(
                                condition=models.Q(("band2__isnull", False)),
                                fields=["band2", "domain"],
                                name="page_band2",
                            ),
                            models.Index(
                                condition=models.Q(("band3__isnull", False)),
                                fields=["band3", "domain"],
                                name="page_band3",
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Disclosure",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("uuid", models.UUIDField(default=uuid.uuid4)),
                        ("to", models.TextField(verbose_name="to whom")),
                        ("ground", models.TextField()),
                        ("what", models.TextField()),
                        ("collected_at", models.DateTimeField(db_index=True)),
                        ("queued_at", models.DateTimeField(default=django.utils.timezone.now)),
                        ("queued_by", models.CharField(max_length=200)),
                        (
                            "state",
                            models.CharField(
                                choices=[
                                    ("queued", "queued"),
                                    ("sending", "being sent"),
                                    ("sent", "sent"),
                                    ("uncertain", "may have been sent"),
                                    ("failed", "failed"),
                                    ("cancelled", "cancelled"),
                                ],
                                default="queued",
                                max_length=10,
                            ),
                        ),
                        ("attempts", models.PositiveSmallIntegerField(default=0)),
                        ("attempt_at", models.DateTimeField(default=django.utils.timezone.now)),
                        ("sent_at", models.DateTimeField(null=True)),
                        ("trouble", models.TextField(blank=True)),
                        (
                            "case",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="disclosures",
                                to="abuse.case",
                            ),
                        ),
                        (
                            "domain",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="disclosures",
                                to="scans.domain",
                            ),
                        ),
                        (
                            "fault",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="disclosures",
                                to="abuse.fault",
                            ),
                        ),
                        (
                            "digest",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="lines",
                                to="abuse.notice",
                            ),
                        ),
                        (
                            "recipient",
                            models.ForeignKey(
                                null=True, on_delete=django.db.models.deletion.PROTECT, to="abuse.recipient"
                            ),
                        ),
                    ],
                ),
                migrations.CreateModel(
                    name="Report",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("url", models.TextField(blank=True)),
                        ("source", models.CharField(max_length=200)),
                        ("note", models.TextField(blank=True)),
                        ("reported_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                        ("dispatched_at", models.DateTimeField(blank=True, null=True)),
                        ("verified_at", models.DateTimeField(blank=True, null=True)),
                        (
                            "domain",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE, related_name="reports", to="scans.domain"
                            ),
                        ),
                    ],
                ),
                migrations.AddIndex(
                    model_name="case",
                    index=models.Index(fields=["-rank", "id"], name="case_rank"),
                ),
                migrations.AddIndex(
                    model_name="case",
                    index=models.Index(fields=["state", "-rank", "id"], name="case_queue"),
                ),
                migrations.AddConstraint(
                    model_name="case",
                    constraint=models.UniqueConstraint(
                        condition=models.Q(("ended_at", None)), fields=("domain", "problem"), name="one_case"
                    ),
                ),
                migrations.AddIndex(
                    model_name="casetrait",
                    index=models.Index(fields=["kind", "value", "domain"], name="case_trait"),
                ),
                migrations.AddConstraint(
                    model_name="fault",
                    constraint=models.UniqueConstraint(
                        condition=models.Q(("ended_at", None)), fields=("code", "domain"), name="one_fault"
                    ),
                ),
                migrations.AddConstraint(
                    model_name="feedentry",
                    constraint=models.UniqueConstraint(fields=("feed", "digest"), name="one_feed_entry"),
                ),
                migrations.AddIndex(
                    model_name="disclosure",
                    index=models.Index(fields=["state", "attempt_at"], name="disclosure_outbox"),
                ),
                migrations.AddIndex(
                    model_name="notice",
                    index=models.Index(fields=["state", "attempt_at"], name="notice_outbox"),
                ),
                migrations.AddIndex(
                    model_name="report",
                    index=models.Index(
                        condition=models.Q(("dispatched_at", None)), fields=["id"], name="report_waiting"
                    ),
                ),
            ]
        )
    ]
