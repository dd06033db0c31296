import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("abuse", "0006_report_lists"),
        ("scans", "0008_holder_data"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="CaseSignal",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=30)),
                ("detail", models.CharField(blank=True, max_length=200)),
                ("score", models.FloatField(null=True)),
                ("reasons", models.JSONField(default=list)),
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
                ("firing", models.BooleanField(default=True)),
                ("raised_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("revision", models.PositiveIntegerField(default=0)),
                (
                    "verdict",
                    models.CharField(
                        blank=True, choices=[("confirmed", "confirmed"), ("dismissed", "dismissed")], max_length=10
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="CaseUrl",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("url", models.TextField()),
                (
                    "source",
                    models.CharField(
                        choices=[("scan", "main page"), ("report", "reported page"), ("crawl", "found by a crawl")],
                        max_length=10,
                    ),
                ),
                ("quoted_at", models.DateTimeField(db_index=True, null=True)),
                ("site", models.TextField()),
                ("added_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("revision", models.PositiveIntegerField(default=0)),
                ("fingerprint", models.CharField(blank=True, max_length=64)),
                ("signals", models.JSONField(default=list)),
                ("score", models.FloatField(null=True)),
                (
                    "verdict",
                    models.CharField(
                        blank=True, choices=[("confirmed", "confirmed"), ("dismissed", "dismissed")], max_length=10
                    ),
                ),
                ("decided_at", models.DateTimeField(null=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("unchecked", "not fetched yet"),
                            ("up", "up"),
                            ("gone", "gone"),
                            ("unknown", "could not tell"),
                        ],
                        default="unchecked",
                        max_length=10,
                    ),
                ),
                (
                    "obstacle",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("robots", "robots.txt keeps us out"),
                            ("bot_wall", "a bot wall keeps us out"),
                            ("withheld", "the server withheld the page"),
                            ("refused", "the server refused the connection"),
                            ("no_reply", "the server gave no usable reply"),
                            ("not_fetched", "we could not or may not fetch it"),
                            ("unread", "a visitor may get more than we could read"),
                        ],
                        max_length=20,
                    ),
                ),
                ("checked_at", models.DateTimeField(null=True)),
                ("seen_up_at", models.DateTimeField(null=True)),
                ("gone_at", models.DateTimeField(null=True)),
                ("check_at", models.DateTimeField(null=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="MergedCase",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("record", models.JSONField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.RemoveConstraint(
            model_name="case",
            name="one_case",
        ),
        migrations.AddField(
            model_name="case",
            name="closed_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="case",
            name="confirmation",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="case",
            name="confirmed_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="case",
            name="former_holder",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="case",
            name="mitigated_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="case",
            name="needs_verdict",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="case",
            name="outcome",
            field=models.CharField(
                blank=True,
                choices=[
                    ("dismissed", "dismissed"),
                    ("removed", "the pages are gone"),
                    ("suspended", "the name was suspended"),
                    ("left_zone", "the name left the zone"),
                    ("by_hand", "closed by an analyst"),
                    ("new_holder", "the name has a new holder"),
                    ("expired", "it expired"),
                ],
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="case",
            name="registrar",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="case",
            name="revision",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="case",
            name="source",
            field=models.CharField(
                choices=[
                    ("signal", "a signal"),
                    ("feed", "a feed"),
                    ("person", "a person"),
                    ("form", "the public form"),
                    ("mail", "the mailbox"),
                ],
                default="signal",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="case",
            name="verdict",
            field=models.CharField(
                blank=True, choices=[("confirmed", "confirmed"), ("dismissed", "dismissed")], max_length=10
            ),
        ),
        migrations.AddField(
            model_name="disclosure",
            name="confirmation",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="notice",
            name="confirmation",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="case",
            name="state",
            field=models.CharField(
                choices=[
                    ("open", "open"),
                    ("on_hold", "on hold"),
                    ("confirmed", "confirmed"),
                    ("mitigated", "mitigated"),
                    ("dismissed", "dismissed"),
                    ("lapsed", "ended"),
                ],
                default="open",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="evidencepage",
            name="source",
            field=models.CharField(
                choices=[
                    ("scan", "main page"),
                    ("report", "reported page"),
                    ("crawl", "found by a crawl"),
                    ("attached", "attached by an analyst"),
                ],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="notice",
            name="case",
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, to="abuse.case"),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(
                condition=models.Q(("needs_verdict", True)), fields=["-rank", "id"], name="case_to_decide"
            ),
        ),
        migrations.AddField(
            model_name="casesignal",
            name="case",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="signals", to="abuse.case"
            ),
        ),
        migrations.AddField(
            model_name="caseurl",
            name="case",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="urls", to="abuse.case"),
        ),
        migrations.AddField(
            model_name="evidencepage",
            name="case_url",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="pages", to="abuse.caseurl"
            ),
        ),
        migrations.AddField(
            model_name="mergedcase",
            name="case",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="merged", to="abuse.case"
            ),
        ),
        migrations.AddIndex(
            model_name="caseurl",
            index=models.Index(
                condition=models.Q(("check_at__isnull", False)), fields=["check_at"], name="case_url_due"
            ),
        ),
    ]
