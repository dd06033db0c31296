import pytest

from abuse.campaigns import lifecycle
from abuse.models import Campaign, Registrar
from tests.support.inline_worker import discard_messages

OLD = {"content.cms": "wordpress", "content.cms_version": "6.4.2"}
NEW = OLD | {"content.cms_version": "6.10"}
ADMIN = "/admin/abuse/campaign/"


def finish(campaign):
    while lifecycle.work(campaign.pk):
        pass
    campaign.refresh_from_db()


@pytest.fixture
def holders(labelled, monkeypatch):
    """Six affected domains, which take several pieces: three of Ann, one of Bob, and two that nobody can be told of."""
    monkeypatch.setattr("abuse.campaigns.members.AT_ONCE", 2)
    monkeypatch.setattr("abuse.campaigns.lifecycle._READ_AT_ONCE", 3)
    Registrar.objects.create(name="One", address="abuse@one.test", language="nl")
    ann = labelled(2, OLD, contact="ann@mail.test", registrar="One")
    bob = labelled(1, OLD, contact="bob@mail.test", registrar="One")
    labelled(1, NEW, contact="updated@mail.test", registrar="One")
    labelled(1, OLD, contact="left@mail.test", registrar="One", active=False)
    labelled(2, OLD, registrar="Two")
    ann += labelled(1, OLD, contact="Ann@Mail.test", registrar="Two")
    return ann, bob


@pytest.fixture
def analyst(client_of):
    discard_messages()
    return client_of("abuse analyst")


@pytest.fixture
def start(analyst):
    """Starts a campaign from a query of the domain list, and with `send` queues its mail."""

    def run(query="version=wordpress<6.4.3", *, send=True, **fields):
        text = {"title": "Hole in WordPress", "advice": "Update it.", "tell_holders": "on", "tell_registrars": "on"}
        assert analyst.post(f"{ADMIN}add/?{query}", text | fields).status_code == 302
        campaign = Campaign.objects.latest("pk")
        finish(campaign)
        if send:
            analyst.post(f"{ADMIN}{campaign.pk}/send/")
            finish(campaign)
        return campaign

    return run
