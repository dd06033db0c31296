"""Old versions in a bucket. With versioning, S3 keeps what is deleted or overwritten until each is removed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from core import bulk
from retention.holding import Absent
from scans.importers.uploads import PREFIX as UPLOADS
from scans.warc_names import PREFIX as WARC

CONTENT_FOLDERS = (WARC, UPLOADS)
_KEYS_PER_REQUEST = 1000
_NO_VERSIONING = ("NotImplemented", "MethodNotAllowed")


@dataclass(frozen=True, slots=True)
class Version:
    key: str
    id: str
    written_at: datetime


def _code(error: Any) -> str:
    return str(error.response.get("Error", {}).get("Code"))


@dataclass(frozen=True)
class BucketFolder:
    """The keys under a prefix that zonewatch wrote. Others' keys are left alone."""

    client: Any
    bucket: str
    prefix: str  # empty, or it ends in a slash
    is_ours: Callable[[str], object]  # takes the rest of a key

    def _may_have_versions(self) -> bool:
        try:
            # Suspending it keeps the versions that there are, and leaves a status too.
            return "Status" in self.client.get_bucket_versioning(Bucket=self.bucket)
        except self.client.exceptions.ClientError as error:
            return _code(error) not in _NO_VERSIONING  # the listing may still be allowed

    def _listed(self, kind: str) -> Iterator[Version]:
        """Yields the "Versions" that are not current, or all "DeleteMarkers"."""
        try:
            for page in self.client.get_paginator("list_object_versions").paginate(
                Bucket=self.bucket, Prefix=self.prefix
            ):
                for each in page.get(kind, []):
                    is_current = kind == "Versions" and each["IsLatest"]
                    if not is_current and self.is_ours(each["Key"].removeprefix(self.prefix)):
                        yield Version(each["Key"], each["VersionId"], each["LastModified"])
        except self.client.exceptions.ClientError as error:
            if _code(error) == "AccessDenied":
                raise Absent(
                    f"the bucket {self.bucket} may keep old versions; allow s3:GetBucketVersioning, "
                    "and with versioning s3:ListBucketVersions and s3:DeleteObjectVersion"
                ) from error
            if _code(error) not in _NO_VERSIONING:
                raise

    def old_versions(self) -> list[Version]:
        return list(self._listed("Versions")) if self._may_have_versions() else []

    def remove_old_versions(self) -> int:
        """Removes them and their delete markers, and counts the versions. Raises OSError if the bucket keeps one."""
        if not self._may_have_versions():
            return 0
        # Markers are listed first and removed last: one that went before its versions would bring them back.
        markers = list(self._listed("DeleteMarkers"))
        versions = list(self._listed("Versions"))
        self._delete(versions)
        self._delete(markers)
        return len(versions)

    def _delete(self, versions: list[Version]) -> None:
        refusals = set()
        for chunk in bulk.chunks(versions, _KEYS_PER_REQUEST):
            objects = [{"Key": each.key, "VersionId": each.id} for each in chunk]
            try:
                answer = self.client.delete_objects(Bucket=self.bucket, Delete={"Objects": objects, "Quiet": True})
                refusals |= {each["Code"] for each in answer.get("Errors", [])}
            except self.client.exceptions.ClientError as error:
                refusals.add(_code(error))
        if refusals:
            advice = "allow s3:DeleteObjectVersion, and lift any object lock"
            raise OSError(0, f"the bucket {self.bucket} keeps old versions ({min(refusals)}); {advice}")


def folder_of(storage: Any, folders: tuple[str, ...] = CONTENT_FOLDERS) -> BucketFolder | None:
    """Gives these folders of a Django storage, if it is a bucket."""
    if not hasattr(storage, "bucket_name"):
        return None
    prefix = f"{storage.location}/".lstrip("/")
    client = storage.connection.meta.client
    return BucketFolder(client, storage.bucket_name, prefix, lambda path: path.partition("/")[0] in folders)
