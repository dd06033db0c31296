from django.db import migrations

from core.fields import EncryptedField
from core.migrating import encrypt_column


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0004_sign_in_and_key_check"),
        ("scans", "0004_revision"),
    ]

    operations = [
        migrations.AlterField(
            model_name="source",
            name="address",
            field=EncryptedField(),
        ),
        migrations.AlterField(
            model_name="source",
            name="header",
            field=EncryptedField(blank=True),
        ),
        encrypt_column("scans", "source", "address"),
        encrypt_column("scans", "source", "header"),
    ]
