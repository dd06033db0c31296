from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0003_own_officer_group"),
    ]

    operations = [
        migrations.CreateModel(
            name="KeyCheck",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("ciphertext", models.TextField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="SignInPolicy",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "second_factor",
                    models.CharField(
                        choices=[
                            ("nobody", "nobody"),
                            ("password", "everyone who signs in with a password"),
                            ("everyone", "everyone, also after single sign-on"),
                        ],
                        default="nobody",
                        help_text="Whoever has none must set up an authenticator app before any other page opens. That includes you.",
                        max_length=10,
                        verbose_name="require a second factor of",
                    ),
                ),
            ],
            options={
                "verbose_name": "sign-in policy",
                "verbose_name_plural": "sign-in policy",
                "default_permissions": ("view", "change"),
            },
        ),
    ]
