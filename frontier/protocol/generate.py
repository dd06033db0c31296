"""Writes the Python modules for urlfrontier.proto: `python -m frontier.protocol.generate`."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def generate(into: Path) -> None:
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", f"--python_out={into}", f"--pyi_out={into}"]
    subprocess.run([*protoc, "frontier/protocol/urlfrontier.proto"], cwd=ROOT, check=True)
    stubs = into / "frontier/protocol/urlfrontier_pb2.pyi"
    stubs.write_text(f'# mypy: disable-error-code="type-arg"\n{stubs.read_text()}')


if __name__ == "__main__":
    generate(ROOT)
