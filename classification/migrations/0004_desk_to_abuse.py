from django.db import migrations

from core.migrating import hand_over

MODELS = [
    "disclosure",
    "notice",
    "casetrait",
    "caseevent",
    "evidence",
    "evidencepage",
    "case",
    "fault",
    "feedentry",
    "feed",
    "noticesettings",
    "noticetemplate",
    "pagetraits",
    "recipient",
    "registrar",
    "report",
]


class Migration(migrations.Migration):
    dependencies = [
        ("classification", "0003_bad_signature_is_a_fault"),
        ("contenttypes", "0002_remove_content_type_name"),
    ]
    operations = hand_over("classification", "abuse", MODELS)
