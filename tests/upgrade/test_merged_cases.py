import json
import sys
from contextlib import closing

import pytest

from tests.support.installation import Installation
from tests.upgrade import cases_by_problem


@pytest.mark.full
def test_a_domains_cases_of_one_incident_become_one(tmp_path):
    with closing(Installation(tmp_path)) as installation:
        installation.program = [sys.executable, "-m"]
        cases = json.loads(installation.run(cases_by_problem.__name__).stdout)
    assert cases.keys() == {"2", "14", "30", "31", "40"}
    assert cases["14"] == {
        "case": ["confirmed", "phishing", "person", False, False, False],
        "merged": [19, 20],
        "signals": ["lookalike", "phishing", "reported"],
        "urls": {
            "http://a.test/login": ["confirmed", True, True, False],
            "http://a.test/missing": ["dismissed", False, False, False],
            "http://a.test/": ["dismissed", False, False, False],
        },
        "seen_up": True,
        "history": 3,
        "told": [2, 1],
    }
    assert cases["2"]["case"] == ["dismissed", "", "signal", False, True, False]
    assert cases["30"]["case"] == ["dismissed", "", "signal", False, True, True]
    assert cases["31"]["case"] == ["open", "", "signal", True, False, False]
    assert cases["31"]["urls"] == {"http://b.test/sale": ["", True, False, True]}
    # With no page left to compare with, the one that is there must not be taken for another.
    assert cases["40"]["urls"] == {"http://c.test/pay": ["confirmed", False, True, False]}
    assert not cases["40"]["seen_up"]
