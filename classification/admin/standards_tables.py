"""What a domain's page shows of its `standards` scan, and of the tests behind its score."""

from collections.abc import Mapping
from typing import Any

from classification.admin.detail_tables import DetailTable
from classification.scoring import PARTS
from classification.wording import label_text
from scans.probes.standards.facts import FileReply, StandardsFacts

HEADING = "Standards"


def _outcome(value: object) -> str:
    return "could not tell" if value is None else label_text(value)


def _file(reply: FileReply) -> list[str]:
    return [reply.url, f"{reply.status} {reply.media_type}" if reply.status else reply.detail]


def standards_tables(facts: StandardsFacts) -> dict[str, list[DetailTable]]:
    servers = [[each.host, each.address, _outcome(each.tcp), _outcome(each.edns)] for each in facts.name_servers]
    files = [_file(file.reply) for file in (facts.security_txt, facts.mta_sts) if file]
    services = (*(facts.web_over_ipv6 or ()), *(facts.mail_over_ipv6 or ()))
    over_ipv6 = [[each.host, each.port, _outcome(each.answers), each.detail] for each in services]
    routes = [
        [
            each.role,
            each.address,
            each.prefix,
            ", ".join(f"AS{n}" for n in each.origins),
            each.validity.replace("_", " "),
        ]
        for each in facts.routes
    ]
    return {
        HEADING: [
            DetailTable("Name servers' transport", ["Server", "Address", "TCP", "EDNS"], servers),
            DetailTable("Files", ["URL", "Reply"], files),
            DetailTable("MTA-STS policy", [], facts.mta_sts.fields if facts.mta_sts else []),
            DetailTable("Over IPv6", ["Host", "Port", "Answers", ""], over_ipv6),
            DetailTable("Routes", ["For", "Address", "Prefix", "Origin", "RPKI"], routes),
        ]
    }


def failed_tests(labels: Mapping[str, Any]) -> DetailTable:
    failed = labels.get("standards.failed", ())
    tests = [test for part in PARTS for test in part.tests if test.name in failed]
    rows = [[test.title, test.points, test.advice] for test in sorted(tests, key=lambda test: -test.points)]
    return DetailTable("Tests failed", ["Test", "Points", "What to do"], rows, open=True)
