import subprocess
import sys
import tomllib
import zipfile

import pytest
import requests

from tests.support.installation import ROOT
from tests.support.servers import wait_until

pytestmark = pytest.mark.full  # pip fetches the build backend

# The console script, on a machine without the extras.
WITHOUT_EXTRAS = """
import sys
from importlib.metadata import distribution
sys.modules.update(dict.fromkeys(["pyarrow", "grpc", "storages", "boto3", "botocore"]))
distribution("zonewatch").entry_points["zonewatch"].load()()
"""


def files_to_ship():
    packages = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["root_packages"]
    paths = (path for folder in [*packages, "templates"] for path in (ROOT / folder).rglob("*"))
    names = {str(path.relative_to(ROOT)) for path in paths if path.is_file() and "__pycache__" not in path.parts}
    return {f"crawlerproject/site_{name}" if name.startswith("templates/") else name for name in names}


@pytest.mark.unmigrated
def test_the_wheel_holds_the_whole_product_and_serves_outside_the_checkout(installation, tmp_path):
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, ROOT], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("zonewatch-*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == files_to_ship()
        wheel.extractall(tmp_path / "site")
    installation.env["PYTHONPATH"] = str(tmp_path / "site")
    installation.program = [sys.executable, "-c", WITHOUT_EXTRAS]

    serve = installation.start("serve", "--port", 0)

    wait_until(lambda: "Serving on" in serve.out.read_text() or serve.poll() is not None, "the site", 120)
    assert serve.poll() is None, serve.err.read_text()
    address = serve.out.read_text().split()[-1]
    with requests.Session() as browser:
        browser.trust_env = False
        assert browser.get(f"{address}admin/login/").text.count("/static/zonewatch/admin.css") == 1
        assert browser.get(f"{address}static/zonewatch/admin.css").status_code == 200
    assert "zonewatch[frontier]" in installation.run("frontier", "serve", expect=1).stderr


@pytest.mark.unmigrated
def test_the_demo_skips_the_export_without_its_extra(installation, tmp_path):
    # The demo starts a new process, which has to miss the package too.
    (site := tmp_path / "site").mkdir()
    (site / "sitecustomize.py").write_text("import sys\nsys.modules['pyarrow'] = None\n")
    installation.env["PYTHONPATH"] = f"{site}:{ROOT}"
    output = installation.run("demo", "--no-serve").stdout
    assert "The export is skipped" in output and "zonewatch[export]" in output
    assert not (installation.home / "demo/export").exists()
