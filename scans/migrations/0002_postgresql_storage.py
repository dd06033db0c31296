from typing import Any

from django.db import migrations

# The table is still empty. Its partitions are made when rows arrive: see scans.partitions.
PARTITION = """
ALTER TABLE scans_observation RENAME TO scans_observation_plain;
CREATE TABLE scans_observation (LIKE scans_observation_plain INCLUDING DEFAULTS) PARTITION BY LIST (data_class);
DROP TABLE scans_observation_plain;
ALTER TABLE scans_observation ADD PRIMARY KEY (domain_id, collected_at, kind, data_class);
CREATE INDEX observation_age ON scans_observation (data_class, collected_at);
ALTER TABLE scans_sharedmeasurement ALTER value SET STORAGE EXTERNAL;
DO $$ BEGIN
    ALTER TABLE scans_observation ALTER data SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN NULL;
END $$;
"""


def partition(apps: Any, editor: Any) -> None:
    if editor.connection.vendor == "postgresql":
        editor.execute(PARTITION, None)


class Migration(migrations.Migration):
    dependencies = [("scans", "0001_initial")]
    operations = [migrations.RunPython(partition)]
