"""The commands classify and reference. No test here may touch the database."""

import gzip
import json

import pytest
from django.core.management import CommandError, call_command

from classification.registry import classifiers, finding_kinds, label_specs
from tests.classification.classifiers.sample_pages import BAKERY, PHISH


@pytest.mark.unmigrated
@pytest.mark.same_on_postgresql
def test_classify_from_the_command_line(installation):
    (installation.folder / "a.html").write_text(BAKERY)
    (installation.folder / "b.html.gz").write_bytes(gzip.compress(PHISH.encode()))
    bakery, phish = map(json.loads, installation.run("classify", "a.html", "b.html.gz").stdout.splitlines())
    assert (bakery["file"], bakery["labels"]["content.language"], bakery["labels"]["abuse.flagged"]) == (
        "a.html",
        "nl",
        False,
    )
    assert phish["labels"]["abuse.phishing"] and phish["versions"]["abuse_phishing"] >= 1
    assert not list(installation.home.glob("*.sqlite*"))


def test_bad_files_are_named_and_the_others_go_on(tmp_path, capsys):
    files = {
        "cut.gz": gzip.compress(BAKERY.encode())[:60],
        "logo.png": b"\x89PNG\0\0",
        "good.html": BAKERY.encode("utf-16"),
    }
    for name, body in files.items():
        (tmp_path / name).write_bytes(body)
    with pytest.raises(CommandError, match="3 of 5 files"):
        call_command("classify", tmp_path / "nowhere", tmp_path, *(tmp_path / name for name in files))
    out, err = capsys.readouterr()
    assert [json.loads(line)["labels"].get("content.language") for line in out.splitlines()] == [None, "nl"]
    for cause in (
        "nowhere: no such file",
        "is a directory",
        "cut.gz: its gzip data is damaged",
        "logo.png is not HTML",
    ):
        assert cause in err


def test_only_the_start_of_a_gzip_bomb_is_read(tmp_path, capsys):
    # Reading to the end would meet the damage.
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(BAKERY.encode() + b" " * 20_000_000, 1)[:-20])
    call_command("classify", tmp_path / "bomb.gz")
    assert json.loads(capsys.readouterr().out)["labels"]["content.type"] == "content"


def test_reference_lists_the_whole_registry(capsys):
    call_command("reference")
    text = capsys.readouterr().out
    assert all(f"| `{name}` |" in text for name in (*label_specs(), *finding_kinds()))
    assert all(
        f"### {name}\n\n{each.description}\n\nVersion {each.version}." in text for name, each in classifiers().items()
    )
