"""Uses zonewatch 36b88f2 for three days. `regenerate.py` runs this inside that release: today's code never does.

The days are fixed and long past, so a test that depends on the real date fails at once.
"""

# The order of the imports is that of the release's packages, some of which are gone today.
# ruff: noqa: E402, I001
import io
import json
import socket
import sys
import threading
import warnings
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import django
import time_machine

START = datetime(2025, 6, 2, 9, tzinfo=UTC)
clock = time_machine.travel(START).start()
warnings.filterwarnings("ignore", "DSA is deprecated")
socket.gethostname = lambda: "crawler"  # it is stored in the names of workers
django.setup()

import user_view
from aiosmtpd.controller import Controller
from classification.suspicious.feeds import fetch_due_feeds
from crawlerproject.practice import PracticeDomain, PracticeZone, html
from crawlerproject.practice.showcase import showcase
from django.conf import settings
from django.contrib.auth.models import Group, Permission, User
from django.db import connection
from django.utils import timezone
from django_celery_beat.models import IntervalSchedule, PeriodicTask
from schedules.stages import run_stage
from user_view import PASSWORD, command

from classification.desk import faults, handover, notices, outbox, verdicts
from classification.models import Case, Fault, Feed, Recipient, Registrar, Threshold, WatchedBrand
from crawlerproject import demo
from crawlerproject.mail_server import MailServer
from frontier.models import AddressRate, OptOut
from reports.counts.snapshots import take_snapshot
from retention.download import write_download
from retention.models import Erasure
from retention.policies import set_limit
from scans.models import Domain
from schedules import controls, dispatch, hosts, leases, periodic
from schedules.models import Batch, Category, Interval, Job, Membership
from tests.fixtures.scanning import Scanner
from tests.support.servers import free_port

FOLDER = Path(sys.argv[1])
EXPORT = FOLDER / "export"
CHOSEN = [
    "harbour-joinery",
    "leaf-and-kettle",
    "slowmiles",
    "gone-fishing",
    "brook-dental",
    "lapsed-ledgers",
    "rollover-tyres",
    "oak-removals",
    "twice-told-tours",
    "stale-bakes",
    "missing-link-fencing",
    "intranet-only",
    "carousel-toys",
    "private-tutors",
    "harbour-kitchens",
    "best-insurance",
    "new-venture",
    "paypal-account-verify",
    "riverside-florist",
    "st-annes-choir",
    "village-chess-club",
]
ERASED = "slowmiles.test"


class Accepting(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()

    async def handle_DATA(*_):
        return "250 OK"


def add_users():
    User.objects.create_superuser("admin", password=PASSWORD)
    analyst = User.objects.create_user("analyst", password=PASSWORD, is_staff=True)
    analyst.groups.add(Group.objects.get(name="abuse analyst"))
    group = Group.objects.create(name="Night desk")
    rights = ["view_case", "change_case", "view_notice", "add_report", "view_domain", "view_crawl", "view_auditentry"]
    group.permissions.set(Permission.objects.filter(codename__in=rights))
    User.objects.create_user("night-shift", is_staff=True).groups.add(group)
    User.objects.create_user("one-right").user_permissions.add(Permission.objects.get(codename="view_feed"))
    return command("token", "create", "admin", "--name", "notebook", "--scopes", "read,contacts").strip()


def change_settings():
    periodic.install_chores()
    edited = PeriodicTask.objects.get(name="List configuration faults, and queue automatic notices")
    edited.interval = IntervalSchedule.objects.create(every=47, period="minutes")
    edited.save()
    category = Category.objects.create(name="Key accounts", position=5)
    Interval.objects.create(category=category, scan_type="dns", days=0.5)
    Membership.objects.create(category=category, domain=Domain.objects.get(name="harbour-joinery.test"))
    controls.request_replan()
    OptOut.objects.create(domain="oak-removals.test", protocol="content", asked_by="Mrs Oak", reason="Small server.")
    AddressRate.objects.create(network="203.0.113.128/25", rate=2, note="A small hoster")
    WatchedBrand.objects.create(name="Veldermeer Bank", keywords="veldermeerbank")
    Threshold.objects.filter(signal="phishing").update(score=0.65)
    Registrar.objects.create(name="Birch Hosting", address="abuse@birch.test")
    set_limit("content", 21, "admin")
    (FOLDER / "feed.txt").write_text("http://village-chess-club.test/checkout\n")
    Feed.objects.create(name="Partner feed", address=str(FOLDER / "feed.txt"), every_minutes=10_080)
    fetch_due_feeds(use_network=False)


def work_the_desk():
    mail_server = Controller(Accepting, hostname="127.0.0.1", port=free_port(), server_hostname="mail.test")
    mail_server.start()
    settings.ZONEWATCH_SMTP = MailServer("smtp", "127.0.0.1", mail_server.port)
    settings.ZONEWATCH_MAIL_FROM = "Abuse desk <abuse@registry.test>"
    team = HTTPServer(("127.0.0.1", 0), Accepting)
    threading.Thread(target=team.serve_forever, daemon=True).start()

    [confirmed, *_] = verdicts.decide_domains(["paypal-account-verify.test"], "confirmed", "analyst", "Asks for cards.")
    verdicts.decide_domains(["st-annes-choir.test"], "dismissed", "analyst", "The choir does sell shoes.")
    still_open = Case.objects.filter(domain__name="riverside-florist.test").values_list("pk", flat=True)
    verdicts.assign(list(still_open), User.objects.get(username="analyst"), "admin")
    faults.find_faults()
    notices.queue(confirmed, "analyst")
    notices.queue(Fault.objects.get(domain__name="lapsed-ledgers.test"), "analyst")
    outbox.send_notices()
    url = f"http://127.0.0.1:{team.server_port}/incidents"
    recipient = Recipient.objects.create(name="National CSIRT", format="webhook", url=url, secret="s", ground="Art. 7")
    handover.queue(confirmed, recipient, recipient.ground, "analyst")
    handover.send_handovers()
    mail_server.stop()


def leave_an_erasure_open():
    """The export's disk is not mounted."""
    away = EXPORT.rename(FOLDER / "away")
    command("erase", ERASED, "--reason", "Ticket 4711")
    away.rename(EXPORT)
    assert Erasure.objects.get().finished_at is None


def leave_a_scan_half_done(zone):
    """One job waits out its site's delay, and the other holds its page for a verdict that never came."""
    slow = {"/": html("Slow but sure"), "/robots.txt": "User-agent: *\nCrawl-delay: 1\n"}
    zone.add(PracticeDomain("waiting.test", pages=slow), PracticeDomain("held.test", pages={"/": html("Held page")}))
    (FOLDER / "late.txt").write_text("waiting.test\nheld.test\n")
    command("import", str(FOLDER / "late.txt"))
    hosts.heartbeat("", 1)
    [batch] = dispatch.dispatch()
    for stage in ("dns", "smtp", "web"):
        run_stage(batch.pk, batch.token, stage)
    assert Job.objects.get(domain__name="waiting.test").state
    assert Job.objects.get(domain__name="held.test").pages
    assert Job.objects.count() == 2 and Batch.objects.count() == 1
    hosts.sign_off()


def main():
    domains = [each for each in showcase() if each.name.removesuffix(".test") in CHOSEN]
    scanner = Scanner()
    command("domains")
    with PracticeZone(domains) as zone:
        demo.stay_inside(zone)
        demo.set_up("https://crawler.registry.test/")
        demo.load(domains, timezone.now())
        token = add_users()
        change_settings()
        scanner.tick()
        periodic.run_due_chores(after_scans=True)
        command("export", str(EXPORT))
        clock.shift(timedelta(days=2))
        command("purge")
        scanner.tick()
        scanner.scan("leaf-and-kettle.test", types=["dns"])
        command("crawl", "https://village-chess-club.test/", "--max-pages", "3")
        leases.stopping.clear()
        work_the_desk()
        take_snapshot()
        periodic.run_due_chores(after_scans=True)
        command("export", str(EXPORT))
        leave_an_erasure_open()
        leave_a_scan_half_done(zone)
    scanned = sorted(each.name for each in domains if each.name != ERASED)
    write_download(Domain.objects.get(name="harbour-joinery.test"), "admin", download := io.BytesIO())
    seen = user_view.look(token, scanned) | {"downloaded": user_view.downloaded_content(download)}
    seen |= {"token": token, "at": timezone.now().timestamp(), "exported": user_view.exported_rows(EXPORT)}
    seen["rows"] = user_view.row_counts()
    (FOLDER / "seen.json").write_text(json.dumps(seen, indent=1))
    connection.close()


main()
