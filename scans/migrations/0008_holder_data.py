import django.db.models.deletion
import django.db.models.functions.text
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("scans", "0007_bad_rows"),
    ]

    operations = [
        migrations.CreateModel(
            name="Registration",
            fields=[
                (
                    "domain",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        serialize=False,
                        to="scans.domain",
                    ),
                ),
                ("holder_id", models.CharField(blank=True, max_length=200, verbose_name="holder ID")),
                ("holder_name", models.CharField(blank=True, max_length=200, verbose_name="holder")),
                ("holder_organisation", models.CharField(blank=True, max_length=200, verbose_name="organisation")),
                ("holder_country", models.CharField(blank=True, max_length=200, verbose_name="country")),
                ("holder_phone", models.CharField(blank=True, max_length=20, verbose_name="phone")),
                ("verification", models.CharField(blank=True, max_length=200)),
                ("tech_contact", models.CharField(blank=True, max_length=200, verbose_name="technical contact")),
                ("expires_at", models.DateTimeField(blank=True, null=True, verbose_name="expires")),
                ("deleted_at", models.DateTimeField(blank=True, null=True, verbose_name="previously deleted")),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddIndex(
            model_name="domain",
            index=models.Index(
                django.db.models.functions.text.Lower("contact"),
                models.F("id"),
                condition=models.Q(("contact", ""), _negated=True),
                name="domain_contact",
            ),
        ),
        migrations.AddIndex(
            model_name="domain",
            index=models.Index(
                condition=models.Q(("registered_at__isnull", False)),
                fields=["registrar", "registered_at"],
                name="domain_registered",
            ),
        ),
        migrations.AddIndex(
            model_name="registration",
            index=models.Index(
                django.db.models.functions.text.Lower("holder_id"),
                models.F("domain"),
                condition=models.Q(("holder_id", ""), _negated=True),
                name="registration_holder",
            ),
        ),
        migrations.AddIndex(
            model_name="registration",
            index=models.Index(
                django.db.models.functions.text.Lower("holder_name"),
                models.F("domain"),
                condition=models.Q(("holder_name", ""), _negated=True),
                name="registration_name",
            ),
        ),
        migrations.AddIndex(
            model_name="registration",
            index=models.Index(
                django.db.models.functions.text.Lower("holder_organisation"),
                models.F("domain"),
                condition=models.Q(("holder_organisation", ""), _negated=True),
                name="registration_organisation",
            ),
        ),
        migrations.AddIndex(
            model_name="registration",
            index=models.Index(
                django.db.models.functions.text.Lower("holder_phone"),
                models.F("domain"),
                condition=models.Q(("holder_phone", ""), _negated=True),
                name="registration_phone",
            ),
        ),
        migrations.AddIndex(
            model_name="registration",
            index=models.Index(
                django.db.models.functions.text.Lower("tech_contact"),
                models.F("domain"),
                condition=models.Q(("tech_contact", ""), _negated=True),
                name="registration_tech",
            ),
        ),
    ]
