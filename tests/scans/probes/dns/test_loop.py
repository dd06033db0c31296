import asyncio
from contextlib import closing

import pytest
from django.utils.asyncio import async_unsafe

from scans.probes.connector import Outage
from scans.probes.dns.loop import Loop, resolve


@pytest.fixture
def loop():
    with closing(Loop()) as loop:
        yield loop


async def fail(error):
    raise error


def test_a_blocking_call_may_use_the_database(loop):
    async def ask():
        answer = asyncio.Future()
        loop.call_blocking_later(0, async_unsafe(lambda: resolve(answer, "row")))
        return await answer

    task = loop.spawn(ask())
    loop.run(task, lambda: True)
    assert task.result() == "row"


def test_an_outage_ends_the_run_even_if_nobody_awaits_it(loop):
    loop.spawn(fail(Outage("no resolver")))
    with pytest.raises(Outage):
        loop.run(loop.spawn(asyncio.sleep(30)), lambda: True)


def test_another_error_stays_with_its_task(loop):
    broken, other = loop.spawn(fail(KeyError())), loop.spawn(asyncio.sleep(0.01, "done"))
    loop.run(other, lambda: True)
    assert (type(broken.exception()), other.result()) == (KeyError, "done")


def test_an_error_in_a_callback_is_not_swallowed(loop):
    loop.call_later(0, int, "no number")
    with pytest.raises(ValueError, match="no number"):
        loop.run(loop.spawn(asyncio.sleep(30)), lambda: True)
