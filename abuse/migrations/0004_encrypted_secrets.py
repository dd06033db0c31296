from django.db import migrations

from core.fields import EncryptedField
from core.migrating import encrypt_column


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0004_sign_in_and_key_check"),
        ("abuse", "0003_date_quoted_urls"),
    ]

    operations = [
        migrations.AlterField(
            model_name="feed",
            name="address",
            field=EncryptedField(),
        ),
        migrations.AlterField(
            model_name="feed",
            name="header",
            field=EncryptedField(blank=True),
        ),
        migrations.AlterField(
            model_name="recipient",
            name="secret",
            field=EncryptedField(blank=True),
        ),
        encrypt_column("abuse", "feed", "address"),
        encrypt_column("abuse", "feed", "header"),
        encrypt_column("abuse", "recipient", "secret"),
    ]
