"""Each role signs in to the demo in Chromium, and follows one link of every kind that it is shown."""

import re
from urllib.parse import urljoin, urlsplit

import pytest
from lxml import html

from core.groups import RULES
from tests.support.servers import wait_until

pytestmark = [pytest.mark.full, pytest.mark.unmigrated]

PASSWORD = "a-long-password-for-tests"
ADD_USERS = f"""
from django.contrib.auth.models import Group, User
for group in Group.objects.all():
    user = User.objects.create_user("the-" + group.name.replace(" ", "-"), password={PASSWORD!r}, is_staff=True)
    user.groups.add(group)
"""


def kind_of(url):
    """Links that differ only in an id, a dotted name or a query lead to the same kind of page."""
    return re.sub(r"/[^/]*[0-9.][^/]*", "/*", urlsplit(url).path)


def walk(page, address, drawn):
    """Fetches the front page and what it leads to. Gives the kinds of page that it saw, and what went wrong.

    Drawing is slow, so Chromium draws only the kinds that are not in `drawn` yet.
    """
    faults = []
    page.on("pageerror", lambda error: faults.append(f"{page.url}: {error}"))
    waiting = [(address, "")]
    seen = {kind_of(address)}
    for url, linked_from in waiting:
        reply = page.request.get(url)
        if not reply.ok:
            faults.append(f"{reply.status} for {url}, linked from {linked_from}")
        if not reply.ok or not reply.headers["content-type"].startswith("text/html"):
            continue
        if kind_of(url) not in drawn:
            drawn.add(kind_of(url))
            page.goto(url)
        for href in html.fromstring(reply.body()).xpath("//a/@href"):
            link = urljoin(reply.url, href)
            if link.startswith(address) and kind_of(link) not in seen:
                seen.add(kind_of(link))
                waiting.append((link, url))
    return seen, faults


@pytest.mark.timeout(600)
def test_no_role_is_shown_a_link_that_it_cannot_follow(installation, browser):
    demo = installation.start("demo", "--port", 0)
    wait_until(lambda: "Password" in demo.out.read_text() or demo.poll() is not None, "the demo", 300)
    address = re.search(r"Admin: +(\S+)", demo.out.read_text())[1]
    del installation.env["ZONEWATCH_DATABASE_URL"]
    installation.env["ZONEWATCH_HOME"] = str(installation.home / "demo")
    installation.run("shell", "--command", ADD_USERS)

    seen, faults, drawn = {}, {}, set()
    for role in reversed(RULES):
        with browser.new_context() as context:
            page = context.new_page()
            page.goto(address)
            page.fill("#id_username", "the-" + role.replace(" ", "-"))
            page.fill("#id_password", PASSWORD)
            page.click("input[type=submit]")
            page.wait_for_url(address)
            seen[role], faults[role] = walk(page, address, drawn)

    assert faults == {role: [] for role in RULES}
    reaching_cases = {role for role in RULES if "/admin/abuse/case/*/change/" in seen[role]}
    assert reaching_cases == {"admin", "abuse analyst"}
    assert "/admin/scans/domain/*/change/" in seen["researcher"]
    assert "/admin/retention/proof/" in seen["auditor"] & seen["retention officer"]
