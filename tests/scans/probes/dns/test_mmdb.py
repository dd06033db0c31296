"""MMDB files may be replaced while a worker reads them."""

import subprocess
import sys

import pytest
from mmdb_writer import MMDBWriter
from netaddr import IPSet

from scans.probes import operator_files
from scans.probes.connector import Outage
from scans.probes.dns.origins import Origins
from tests.support.installation import ROOT

ADDRESS = "198.51.100.1"


def write(path, asn):
    writer = MMDBWriter(ip_version=4)
    writer.insert_network(IPSet(["198.51.100.0/24"]), {"autonomous_system_number": asn})
    writer.to_db_file(str(path))
    return str(path)


def test_a_batch_outlives_the_truncation_of_its_file(tmp_path):
    program = f"""
import sys
from scans.probes.dns.origins import Origins
origins = Origins(sys.argv[1:])
open(sys.argv[1], "wb").close()
print(origins.of({ADDRESS!r}).asn)
"""
    command = [sys.executable, "-c", program, write(tmp_path / "asn.mmdb", 64500)]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "64500\n")


def test_the_old_version_serves_until_the_new_one_is_whole(tmp_path):
    paths = [write(path := tmp_path / "asn.mmdb", 64500)]
    running = Origins(paths)
    path.write_bytes(path.read_bytes()[:100])
    assert Origins(paths).of(ADDRESS).asn == 64500
    path.unlink()
    assert Origins(paths).of(ADDRESS).asn == 64500
    write(path, 4_200_000_000)
    assert (running.of(ADDRESS).asn, Origins(paths).of(ADDRESS).asn) == (64500, 4_200_000_000)


def test_a_file_that_stays_broken_is_an_outage(tmp_path, monkeypatch):
    paths = [write(path := tmp_path / "asn.mmdb", 64500)]
    Origins(paths)
    path.write_text("not a database")
    monkeypatch.setattr(operator_files, "GRACE", 0)
    with pytest.raises(Outage, match=r"asn\.mmdb cannot be read"):
        Origins(paths)
