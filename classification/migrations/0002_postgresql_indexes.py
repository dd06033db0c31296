from typing import Any

from django.db import migrations

INDEXES = """
CREATE INDEX profile_labels ON classification_profile USING gin (labels jsonb_path_ops);
CREATE INDEX profile_codes ON classification_profile USING gin (codes jsonb_path_ops);
DO $$ BEGIN
    ALTER TABLE classification_profile
        ALTER labels SET COMPRESSION lz4, ALTER sources SET COMPRESSION lz4, ALTER findings SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN NULL;
END $$;
"""


def add_indexes(apps: Any, editor: Any) -> None:
    if editor.connection.vendor == "postgresql":
        editor.execute(INDEXES, None)


class Migration(migrations.Migration):
    dependencies = [("classification", "0001_initial")]
    operations = [migrations.RunPython(add_indexes)]
