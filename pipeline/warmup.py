"""Loads what scans otherwise load on first use."""

from django.utils.module_loading import import_string

from classification.inputs import Page
from classification.runner import Runner
from classification.signals import DEFAULT_POLICY, AbusePolicy
from classification.spelling import spelling_model
from scans.probes.contract import Document
from scans.probes.names import owner_of, site_of
from scans.scan_types import stages

_PAGE = b"<title>Welcome</title><p>" + b"This is an ordinary page about nothing in particular. " * 40


def load_everything() -> None:
    for stage in stages():
        import_string(stage.probe)
    site_of("example.test")
    owner_of("example.test")
    spelling_model()
    Runner().run({Page: Page(Document("", 200, (), _PAGE)), AbusePolicy: DEFAULT_POLICY})
