from typing import Any

from django.db import migrations

LABELS = ["content.cms", "content.forum", "content.shop", "dns.software", "mail.software", "web.server"]


def add_indexes(apps: Any, editor: Any) -> None:
    if editor.connection.vendor != "postgresql":
        return
    for label in LABELS:
        name = f"profile_{label.replace('.', '_')}_version"
        editor.execute(f"CREATE INDEX {name} ON classification_profile ((labels ->> '{label}_version'))", None)
    editor.execute("ANALYZE classification_profile", None)  # an expression has no statistics until then


class Migration(migrations.Migration):
    dependencies = [("classification", "0006_registration_risk")]
    operations = [migrations.RunPython(add_indexes)]
