import re

from tests.support.installation import ROOT


def test_only_the_browser_runs_without_dockers_seccomp_filter():
    blocks = re.split(r"\n(?= {0,2}[\w-]+:)", (ROOT / "deploy/compose.yaml").read_text())
    assert [block.split()[0] for block in blocks if "unconfined" in block] == ["render:"]
