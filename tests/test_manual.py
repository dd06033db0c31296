"""The manual is current, its links and names lead somewhere, and its scan type works."""

import io
import json
import pickle
import pkgutil
import re
import socket
from pathlib import Path

import pytest
from django.contrib.auth.models import Permission
from django.core.management import call_command

from demo.practice import PracticeDomain, PracticeMail, addresses
from tests.support.installation import ROOT

README = (ROOT / "README.md").resolve()
PAGES = sorted((ROOT / "docs").resolve().rglob("*.md"))
PACKAGES = {path.parent.name for path in ROOT.glob("*/__init__.py")}
CODE_BLOCK = re.compile(r"^ *```.*?^ *```", re.S | re.M)


def links(page):
    """Gives the file and the anchor of each link within the project."""
    targets = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", CODE_BLOCK.sub("", page.read_text()))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in targets]


def anchors(page):
    """Gives the anchors that GitHub makes of the page's headings."""
    headings = re.findall(r"^#+ (.*)", CODE_BLOCK.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def code_in(page):
    """Gives the page's code blocks and inline code as one text."""
    text = page.read_text()
    return "\n".join(CODE_BLOCK.findall(text) + re.findall(r"`([^`]+)`", CODE_BLOCK.sub("", text)))


def python_names(code):
    """Gives the dotted names that start with one of the project's packages, imported ones included.

    An example's own labels and names with the placeholder NAME are left out.
    """
    package = "|".join(PACKAGES)
    names = set(re.findall(rf"(?<![\w./-])(?:{package})(?:\.\w+)+", code))
    for module, imported in re.findall(rf"^from ((?:{package})[\w.]*) import ([\w, ]+)", code, re.M):
        names.update(f"{module}.{name}" for name in imported.split(", "))
    example_labels = set(re.findall(r'label\("([\w.]+)"', code))
    return {name for name in names - example_labels if ".NAME" not in name}


def is_importable(name):
    try:
        pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return False
    return True


def test_the_list_of_labels_is_current():
    call_command("reference", stdout=(generated := io.StringIO()))
    assert (ROOT / "docs/labels.md").read_text() == generated.getvalue(), "run: zonewatch reference > docs/labels.md"


def test_every_page_is_linked_from_the_readme():
    assert set(PAGES) - {target for target, _ in links(README)} == set()


def test_every_link_and_anchor_resolves():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in (README, *PAGES)
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_every_path_exists():
    folder = "|".join({*PACKAGES, "bin", "deploy", "docs", "requirements", "templates"})
    missing = [
        f"{page.name}: {path}"
        for page in (README, *PAGES)
        for path in re.findall(rf"(?<![\w./-])(?<!GET )(?:{folder})/[\w./*@-]*", code_in(page))
        if not any(ROOT.glob(path))
    ]
    assert missing == []


@pytest.mark.django_db
def test_every_dotted_name_is_a_python_name_a_permission_or_a_label():
    permissions = {".".join(row) for row in Permission.objects.values_list("content_type__app_label", "codename")}
    labels = set(re.findall(r"^\| `([\w.]+)`", (ROOT / "docs/labels.md").read_text(), re.M))
    missing = [
        f"{page.name}: {name}"
        for page in (README, *PAGES)
        for name in python_names(code_in(page)) - permissions - labels
        if not is_importable(name)
    ]
    assert missing == []


@pytest.fixture
def with_example(practising):
    """An installation that has the manual's scan type as a plug-in."""
    manual = (ROOT / "docs/writing-a-scan-type.md").read_text()
    package = practising.folder / "plugin"
    info = package / "zonewatch_submission-1.dist-info"
    info.mkdir(parents=True)
    (package / "zonewatch_submission.py").write_text(re.search(r"```python\n(.*?)```", manual, re.S)[1])
    (info / "METADATA").write_text("Name: zonewatch-submission\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[zonewatch.scan_types]\nsubmission = zonewatch_submission\n")
    practising.env["PYTHONPATH"] += f":{package}"
    return practising


@pytest.fixture
def dead_port():
    """A loopback port where connecting times out, because its backlog is full."""
    with socket.create_server(("127.0.0.1", 0), backlog=0) as server, socket.create_connection(server.getsockname()):
        yield server.getsockname()


def scan_submission(installation, names, *options):
    output = installation.run("scan", *names, "--types", "submission", "--json", *options).stdout
    return {record["domain"]: record for record in map(json.loads, output.splitlines())}


def test_the_example_scan_type_tells_a_closed_port_from_a_timeout(with_example, practice, dead_port):
    practice.add(
        PracticeDomain("open.test", mail=[PracticeMail(ports=(25, 587))]),
        PracticeDomain("closed.test", mail=[PracticeMail(addresses=[addresses.CLOSED])]),
        PracticeDomain("dead.test", mail=[PracticeMail(addresses=[addresses.SILENT])]),
        PracticeDomain("no-mail.test"),
    )
    settings_file = Path(with_example.env["TEST_PRACTICE_SETTINGS"])
    settings = pickle.loads(settings_file.read_bytes())
    settings["ZONEWATCH_ADDRESS_MAP"][addresses.SILENT, 587] = dead_port
    settings_file.write_bytes(pickle.dumps(settings))
    with_example.env["ZONEWATCH_TIMEOUT"] = "3"

    records = scan_submission(with_example, ["open.test", "closed.test", "dead.test", "no-mail.test", "unknown.test"])

    assert records["open.test"]["submission"] == {"open_on": ["mail.open.test"], "complete": True}
    assert records["open.test"]["labels"]["submission.offered"] is True
    assert records["open.test"]["scans"]["dns"] == {"status": "not_scanned"}
    for name in ("closed.test", "no-mail.test", "unknown.test"):
        assert records[name]["labels"]["submission.offered"] is False
    assert "submission.offered" not in records["dead.test"]["labels"]
    assert records["dead.test"]["classifiers"]["submission"]["status"] == "skipped"


def test_the_example_scan_type_keeps_the_address_rate(with_example, practice):
    names = [f"{letter}.test" for letter in "abcde"]
    practice.add(*(PracticeDomain(name, mail=[PracticeMail("mail.a.test", ports=(25, 587))]) for name in names))

    scan_submission(with_example, names, "--address-rate", "2")

    times = [connection.at for connection in practice.connections if connection.port == 587]
    assert len(times) == len(names)
    assert max(times) - min(times) > 1  # two seconds by the rate, less whatever held up the first connection
