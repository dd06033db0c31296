"""What versioned buckets keep of the files that were purged, erased or replaced."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from datetime import datetime
from importlib.util import find_spec

from django.core.files.storage import default_storage

from abuse import sent_log
from core.journal import Journal
from reports.export.tables import PARTITION
from reports.models import ExportTarget
from retention.holdings import Absent, Attachment, Due, Holding, Subject, register
from retention.versions import BucketFolder, folder_of
from scans.buckets import parse_bucket
from scans.warc_names import hour_of

_EXPORTED = re.compile(rf"_drafts/.+|[^/]+/{PARTITION}=[\d-]+/part-\d\d\.parquet")


def _export_folder(location: str) -> BucketFolder:
    if not find_spec("boto3"):
        raise Absent(f"{location} may keep old versions, and removing them needs: pip install 'zonewatch[s3]'")
    import boto3
    from botocore.config import Config

    bucket = parse_bucket(location)
    client = boto3.Session().client(
        "s3", endpoint_url=bucket.endpoint or None, region_name=bucket.region or None, config=Config(connect_timeout=5)
    )
    return BucketFolder(client, bucket.name, f"{bucket.prefix}/".lstrip("/"), _EXPORTED.fullmatch)


class OldVersions(Holding):
    """Old versions are never read, so all of them go at each purge and erasure, whatever their age or domain."""

    data_class = "content"
    position = 99  # after everything that deletes files
    copies = True

    @abstractmethod
    def folders(self) -> Iterable[BucketFolder]:
        """List the places to clear."""

    def count(self, due: Due) -> int:
        return sum(len(folder.old_versions()) for folder in self.folders())

    def purge(self, due: Due) -> int:
        return sum(self._remove())

    def erase(self, subject: Subject) -> Iterator[int]:
        return self._remove()

    def download(self, subject: Subject, cutoff: datetime) -> list[Attachment]:
        return []

    def _remove(self) -> Iterator[int]:
        """Clears every folder, and then raises the first failure."""
        failures = []
        for folder in self.folders():
            try:
                yield folder.remove_old_versions()
            except Exception as error:
                failures.append(error)
        if failures:
            raise failures[0]


class OldContent(OldVersions):
    name = "old versions in the content store"

    def folders(self) -> Iterable[BucketFolder]:
        return filter(
            None, [folder_of(default_storage), folder_of(Journal(sent_log.FOLDER).storage, (sent_log.FOLDER,))]
        )

    def oldest(self) -> datetime | None:
        if not (folder := folder_of(default_storage)):
            return None
        times = (hour_of(each.key.removeprefix(folder.prefix)) or each.written_at for each in folder.old_versions())
        return min(times, default=None)


class OldExports(OldVersions):
    name = "old versions in exports"

    def folders(self) -> Iterable[BucketFolder]:
        targets = ExportTarget.objects.filter(used=True, location__startswith="s3://").order_by("pk")
        return map(_export_folder, list(targets.values_list("location", flat=True)))

    def oldest(self) -> datetime | None:
        return None  # they are of every class; a version that cannot be removed fails the purge, which the proof shows


register(OldContent())
register(OldExports())
