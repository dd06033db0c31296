"""The store keeps counts and ready times so as not to scan. Here it must agree with a model that scans everything."""

import random
from dataclasses import dataclass, field

import pytest

from frontier import queues
from frontier.queues import Entry


@dataclass
class Model:
    due: dict = field(default_factory=dict)
    leased: dict = field(default_factory=dict)
    delay: int | None = None
    blocked: int = 0
    limit: int = 0
    served: int = 0

    def counts(self, now):
        completed = list(self.due.values()).count(0)
        return len(self.due) - completed, sum(until > now for until in self.leased.values()), completed

    def lease(self, now, default_delay, most, seconds):
        _, in_process, completed = self.counts(now)
        delay = default_delay if self.delay is None else self.delay
        if self.blocked >= now or 0 < self.limit <= completed or self.served + delay >= now or in_process >= most:
            return []
        free = sorted((due, url) for url, due in self.due.items() if 0 < due <= now >= self.leased.get(url, 0))
        for _, url in free[:most]:
            self.leased[url], self.served = now + seconds, now
        return [url for _, url in free[:most]]


@pytest.mark.parametrize("seed", range(3))
def test_random_histories(transactional_db, clock, seed):
    dice, model, default_delay, handed_out = random.Random(seed), {}, 1, 0
    for _ in range(300):
        clock.now += dice.choice([0, 0, 1, 2])
        key, number, action = dice.choice("abc"), dice.randrange(5), dice.random()
        if action < 0.35:
            dates = [None, None, 0, 5, clock.now + number]
            entries = [Entry(dice.choice("12345"), dice.choice("abc"), due=dice.choice(dates)) for _ in range(number)]
            expected = []
            for entry in entries:
                queue = model.setdefault(entry.key, Model())
                expected.append(entry.due is not None or entry.url not in queue.due)
                if expected[-1]:
                    queue.due[entry.url] = clock.now if entry.due is None else entry.due
                    queue.leased.pop(entry.url, None)
            assert queues.put(entries) == expected
        elif action < 0.75:
            most = dice.randint(1, 3)
            leased = queues.lease(max_per_queue=most, seconds=number + 1)
            handed_out += len(leased)
            for key, queue in model.items():
                assert [url.url for url in leased if url.key == key] == queue.lease(
                    clock.now, default_delay, most, number + 1
                )
                assert queues.stats("DEFAULT", key)[:3] == queue.counts(clock.now)
        elif action < 0.8:
            queues.set_default_delay(default_delay := number)
        elif action < 0.82:
            assert queues.delete_queue("DEFAULT", key) == len(model.pop(key, Model()).due)
        else:
            change, name, value = dice.choice(
                [
                    (queues.set_delay, "delay", number),
                    (queues.set_limit, "limit", number),
                    (queues.block_until, "blocked", clock.now + number - 1),
                ]
            )
            assert change("DEFAULT", key, value) == (key in model)
            setattr(model.get(key, Model()), name, value)
    assert handed_out > 50
