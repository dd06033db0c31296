"""A whole installation that a test drives through the command line, as its user would."""

import fcntl
import os
import shutil
import signal
import subprocess
import sys
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import psycopg2

ROOT = Path(__file__).parents[2]


def _administer(statement):
    connection = psycopg2.connect(os.environ["TEST_DATABASE_URL"])
    connection.autocommit = True
    try:
        connection.cursor().execute(statement)
    finally:
        connection.close()


class Installation:
    """Has its own home, and its own database: on PostgreSQL under `bin/test --full`, else SQLite.

    The database is empty, or a copy of the one that `migrated_once` names.
    """

    def __init__(self, folder, template=None):
        self.folder = folder
        self.home = folder / "home"
        self.program = [sys.executable, "-m", "crawlerproject"]
        self.processes = []
        self.env = os.environ | {
            "DJANGO_SETTINGS_MODULE": "crawlerproject.settings",
            "PYTHONPATH": str(ROOT),
            "ZONEWATCH_HOME": str(self.home),
        }
        self.database = None
        if "TEST_DATABASE_URL" in os.environ:
            self.database = f"zonewatch_{uuid.uuid4().hex}"
            _administer(f"CREATE DATABASE {self.database} TEMPLATE {template or 'template1'}")
            query = urlsplit(os.environ["TEST_DATABASE_URL"]).query
            self.env["ZONEWATCH_DATABASE_URL"] = f"postgresql://postgres@/{self.database}?{query}"
        elif template:
            shutil.copytree(template, self.home)

    def run(self, *arguments, expect=0, **options):
        command = [*self.program, *map(str, arguments)]
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        result = subprocess.run(command, env=self.env, cwd=self.folder, capture_output=True, text=True, **options)
        assert expect is None or result.returncode == expect, f"exit {result.returncode}: {result.stderr}"
        return result

    def start(self, *arguments, env=None):
        """Start a long-running command. Its output collects in the files `process.out` and `process.err`."""
        out, err = (self.folder / f"{arguments[0]}-{len(self.processes)}.{end}" for end in ("out", "err"))
        with out.open("w") as stdout, err.open("w") as stderr:
            process = subprocess.Popen(
                [*self.program, *map(str, arguments)],
                env=self.env | (env or {}),
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        process.out, process.err = out, err
        self.processes.append(process)
        return process

    def close(self):
        for process in self.processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        if self.database:
            _administer(f"DROP DATABASE {self.database} WITH (FORCE)")


def migrated_once(folder):
    """Migrating takes seconds, so the test processes that share `folder` share one template."""
    folder.mkdir(exist_ok=True)
    with (folder / "name").open("a+") as name:
        fcntl.flock(name, fcntl.LOCK_EX)
        name.seek(0)
        if not (template := name.read()):
            first = Installation(folder)
            first.run("domains")
            name.write(template := first.database or str(first.home))
    return template
