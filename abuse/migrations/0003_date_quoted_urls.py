from typing import Any

from django.db import migrations
from django.db.models import Exists, F, OuterRef


def date_quoted_urls(apps: Any, schema_editor: Any) -> None:
    """Dates the crawled URLs in earlier messages from their case, which is no younger than its page."""
    notices = apps.get_model("abuse", "Notice").objects
    notices.filter(case__url_in_evidence=True).update(quoted_at=F("collected_at"))
    # Two cases of one incident share the text of their line in a digest.
    disclosures = apps.get_model("abuse", "Disclosure").objects
    quoting = disclosures.filter(case__url_in_evidence=True, domain=OuterRef("domain"), what=OuterRef("what"))
    disclosures.filter(Exists(quoting)).update(quoted_at=F("collected_at"))


class Migration(migrations.Migration):
    dependencies = [("abuse", "0002_quotes_and_sent_marks")]

    operations = [migrations.RunPython(date_quoted_urls, migrations.RunPython.noop)]
