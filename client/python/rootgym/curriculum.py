"""Choosing rows that a policy can learn from."""

import random
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from .gym import RESET_OPTIONS, Row

#: How much of a level's estimate the latest group makes up.
_RATE = 0.1
#: So that a level which has stopped teaching, or has yet to start, is still tried.
_LEAST_WEIGHT = 0.05


def part_way(demonstration: Mapping[str, Any], steps: int) -> dict[str, Any]:
    """A row that starts after `steps` of a line that `rootgym demos` wrote. A negative number leaves that many."""
    row = {name: demonstration[name] for name in RESET_OPTIONS if demonstration.get(name) is not None}
    return row | {"replay": demonstration["commands"][:steps]}


class Curriculum:
    """Draws rows, favouring the values of the column `by` on which a group's rewards have lately differed.

    A group whose rewards are all alike gives GRPO no gradient, be it too easy or too hard.
    """

    def __init__(self, rows: Iterable[Row], by: str = "level", seed: int = 0) -> None:
        self._by = by
        self._rows: defaultdict[Hashable, list[Row]] = defaultdict(list)
        for row in rows:
            if row.get(by) is None:
                raise ValueError(f"A row of {row.get('task')} has no {by}. Give `by` a column that all rows have.")
            self._rows[row[by]].append(row)
        if not self._rows:
            raise ValueError("rows: expected at least one")
        #: By level: the share of recent groups whose rewards differed.
        self.spread = dict.fromkeys(self._rows, 1.0)
        self._random = random.Random(seed)

    def draw(self) -> Row:
        weights = [max(share, _LEAST_WEIGHT) for share in self.spread.values()]
        [level] = self._random.choices(list(self.spread), weights)
        return self._random.choice(self._rows[level])

    def report(self, row: Row, rewards: Sequence[float | None]) -> None:
        """The rewards of one group on that row. Lost episodes are left out."""
        graded = [reward for reward in rewards if reward is not None]
        if len(graded) > 1:
            self.spread[row[self._by]] += _RATE * ((len(set(graded)) > 1) - self.spread[row[self._by]])
