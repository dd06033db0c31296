"""Writes the two archives beside this file, with the released code. It needs git history and that release's packages.

.venv/bin/python -m tests.upgrade.format_1.regenerate
"""

import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.support.installation import ROOT
from tests.support.servers import Postgres, program

RELEASE = "36b88f2"
HERE = Path(__file__).parent
# The database records the export's folder, so it gets a name that says nothing of this machine.
FOLDER = Path("/tmp/zonewatch-format-1")


def _without_owner(member):
    if member.name.endswith((".lock", "-shm", "-wal")):
        return None
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def _write_archive(release, name, database_url=""):
    environment = {
        "PATH": os.environ["PATH"],
        "PYTHONPATH": os.pathsep.join([str(release), str(HERE.parent)]),
        "LOGNAME": "admin",
        "DJANGO_SETTINGS_MODULE": "crawlerproject.settings",
        "ZONEWATCH_HOME": str(FOLDER / "home"),
        "ZONEWATCH_HOST_NAME": "crawler.registry.test",
        "ZONEWATCH_DATABASE_URL": database_url,
        "ZONEWATCH_RESOLVERS": "127.0.0.1:9",
        "ZONEWATCH_TIMEOUT": "5",
    }
    FOLDER.mkdir()
    try:
        subprocess.run([sys.executable, HERE / "use_release.py", FOLDER], env=environment, cwd=release, check=True)
        if database_url:
            subprocess.run([program("pg_dump"), "--no-owner", "-f", FOLDER / "dump.sql", database_url], check=True)
        else:
            assert not (FOLDER / "home/zonewatch.sqlite3-wal").exists(), "the database was not closed"
        with tarfile.open(HERE / f"{name}.tar.xz", "w:xz") as archive:
            for path in sorted(FOLDER.iterdir()):
                archive.add(path, path.name, filter=_without_owner)
    finally:
        shutil.rmtree(FOLDER)


def main():
    source = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, check=True, capture_output=True).stdout
    with tempfile.TemporaryDirectory() as release, tarfile.open(fileobj=io.BytesIO(source)) as archive:
        archive.extractall(release)
        _write_archive(release, "sqlite")
        with Postgres() as server:
            _write_archive(release, "postgresql", server.url())


if __name__ == "__main__":
    main()
