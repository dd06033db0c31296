"""The files of one export, be it in a folder, a bucket or HDFS. Paths are relative to its root."""

import os
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from pyarrow import fs

from reports.export.locations import ExportError
from reports.export.regions import endpoint_of, region_of
from reports.export.tables import PARTITION
from scans.buckets import parse_bucket

DRAFTS = "_drafts"  # outside every table's folder, so that no reader meets half a file
_DATA_FILE = re.compile(rf"[^/]+/{PARTITION}=(\d{{4}}-\d\d-\d\d)/part-(\d\d)\.parquet")


class DataFile(NamedTuple):
    starts_at: datetime
    path: str


def _bucket(location: str) -> tuple[Any, str]:
    bucket = parse_bucket(location)
    endpoint = urlsplit(endpoint_of(bucket))
    system = fs.S3FileSystem(
        region=region_of(bucket),
        scheme=endpoint.scheme or "https",
        endpoint_override=endpoint.netloc or None,
        connect_timeout=5,
        request_timeout=60,
        background_writes=False,  # or a slow link would let the parts pile up in memory
    )
    return system, f"{bucket.name}/{bucket.prefix}".rstrip("/")


class ExportStore:
    def __init__(self, location: str) -> None:
        self.location = location
        self.local = location.startswith("/")
        if self.local:
            self.system, self.root = fs.LocalFileSystem(), location
        elif location.startswith("s3://"):
            self.system, self.root = _bucket(location)
        else:
            try:
                self.system, self.root = fs.FileSystem.from_uri(location)
            except OSError as error:
                needs = "HDFS needs Java and Hadoop's libhdfs, with HADOOP_HOME and CLASSPATH set"
                raise ExportError(f"{needs}: {error}") from error

    def full(self, path: str) -> str:
        return f"{self.root}/{path}"

    def read(self, path: str) -> bytes | None:
        if not self._exists(path):
            return None
        with self.system.open_input_stream(self.full(path)) as file:
            return bytes(file.read())

    def _exists(self, path: str) -> bool:
        return bool(self.system.get_file_info(self.full(path)).type != fs.FileType.NotFound)

    def _files(self, folder: str) -> list[str]:
        found = self.system.get_file_info(fs.FileSelector(self.full(folder), allow_not_found=True, recursive=True))
        return [each.path.removeprefix(f"{self.root}/") for each in found if each.is_file]

    def data_files(self, table: str) -> list[DataFile]:
        """Lists a table's files, oldest first, without any that someone else has put there."""
        matches = filter(None, map(_DATA_FILE.fullmatch, self._files(table)))
        files = []
        for match in matches:
            day, hour = match.groups()
            files.append(DataFile(datetime.fromisoformat(f"{day}T{hour}").replace(tzinfo=UTC), match[0]))
        return sorted(files)

    def make_folder(self, path: str) -> None:
        if not self._exists(path):
            self.system.create_dir(self.full(path))

    def _draft(self, path: str) -> str:
        return self.full(f"{DRAFTS}/{path.replace('/', '-')}.draft")

    def open_draft(self, path: str) -> Any:
        self.make_folder(DRAFTS)
        return self.system.open_output_stream(self._draft(path))

    def publish(self, path: str) -> None:
        """Moves a draft into place atomically, so that a reader or a crash never meets half a file."""
        if folder := os.path.dirname(path):
            self.make_folder(folder)
        self._sync(self._draft(path))
        self.system.move(self._draft(path), self.full(path))
        self._sync(self.full(folder))

    def _sync(self, path: str) -> None:
        if self.local:
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def write(self, path: str, content: bytes) -> None:
        if self.read(path) != content:
            with self.open_draft(path) as file:
                file.write(content)
            self.publish(path)

    def delete(self, path: str) -> None:
        if self._exists(path):
            self.system.delete_file(self.full(path))
            if f"/{PARTITION}=" in path and not self._files(folder := os.path.dirname(path)):
                with suppress(FileNotFoundError):
                    self.system.delete_dir(self.full(folder))

    def clear_drafts(self) -> None:
        for path in self._files(DRAFTS):
            self.system.delete_file(self.full(path))
