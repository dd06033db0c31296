"""Short ways to write pages, and to run the page and abuse classifiers on them."""

from datetime import UTC, datetime, timedelta

from classification.inputs import Page, Previous, Subject
from classification.registry import classifiers
from classification.runner import Runner
from classification.signals import DEFAULT_POLICY, AbusePolicy
from scans.probes.contract import Document

NOW = datetime(2030, 1, 1, tzinfo=UTC)
BAKERY = """<title>Bakkerij Jansen</title><a href="index.html">Home</a> <a href="login.php">Inloggen</a>
<h1>Welkom</h1><p>Wij bakken al vijftig jaar elke ochtend vers brood en banket in het centrum van de stad.</p>
<p>Openingstijden: maandag tot en met zaterdag van acht tot vijf. Telefoon 038-1234567.</p><img src="logo.jpg">"""
PHISH = """<title>PayPal: sign in</title><p>We noticed unusual activity. Verify your account to go on.</p>
<form method="post" action="next.php">Email <input name="email"> Password <input type="password" name="pw"></form>"""


def page(html, *headers, url="https://shop.test/", status=200, address="", truncated=False):
    given = (*(tuple(each.split(": ", 1)) for each in headers), ("Content-Type", "text/html; charset=utf-8"))
    return Page(Document(url, status, given, html.encode(), address, truncated=truncated))


def subject(name="shop.test", age=None, gap=None, now=NOW):
    """Registered `age` days ago, `gap` days after the previous registration ended."""
    registered = None if age is None else now - timedelta(days=age)
    return Subject(name, now, registered, None if gap is None else registered - timedelta(days=gap))


def previous(labels):
    return Previous(labels, NOW - timedelta(days=7))


def results(*inputs, missing=None):
    given = {AbusePolicy: DEFAULT_POLICY} | {type(each): each for each in inputs} | (missing or {})
    wanted = [each for name, each in classifiers().items() if name.startswith(("content_", "abuse_", "web_"))]
    found = Runner().run(given, wanted)
    assert not [name for name, result in found.items() if result.status == "failed"]
    return found


def labels(*inputs, missing=None):
    return {name: value for each in results(*inputs, missing=missing).values() for name, value in each.labels.items()}


def rescan(before, *inputs, missing=None):
    """The labels after another scan, in which a skipped classifier keeps its own."""
    after = dict(before)
    for name, result in results(previous(before), *inputs, missing=missing).items():
        if result.determined:
            for spec in classifiers()[name].labels.values():
                after.pop(spec.name, None)
            after |= result.labels
    return after
