import pytest
import time_machine

from tests.retention.store import START


@pytest.fixture
def clock(content_store):
    with time_machine.travel(START, tick=False) as traveller:
        yield traveller


@pytest.fixture
def folder(db, tmp_path):
    return tmp_path / "it's an [export]"
