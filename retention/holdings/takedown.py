"""What follows a verdict: playbooks, hosters, suspensions, and alerts."""

from datetime import timedelta

from abuse.alerts.events import LOOK_BACK
from abuse.models import (
    Alert,
    AlertChannel,
    Hoster,
    Playbook,
    PlaybookRun,
    PlaybookStep,
    RegistryRequest,
    RegistryWebhook,
)
from abuse.parties.hosters import VALID_FOR
from retention.holdings import Rows, exempt, register

register(Rows(PlaybookRun, "web", "case__opened_at", domain="case__domain", name="cases' places in their playbooks"))
register(Rows(RegistryRequest, "web"))
register(Rows(Hoster, "web", keep=VALID_FOR, name="hosters' abuse contacts"))
register(Rows(Alert, "web", "occurred_at", domain="case__domain", keep=LOOK_BACK + timedelta(days=1)))
exempt("What admins set for takedowns and alerts.", AlertChannel, Playbook, PlaybookStep, RegistryWebhook)
