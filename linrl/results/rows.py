"""Which episodes a seed file's rows cover."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from linrl.base.arrays import Floats
from linrl.results.measure import REGRET, Measure


class Rows(NamedTuple):
    """A row sums `every` episodes, the last row perhaps fewer, and is numbered by its last episode."""

    episodes: int
    every: int = 1

    @property
    def total(self) -> int:
        return -(-self.episodes // self.every)

    def last_episode(self, row: Any) -> Any:
        """The last episode of a row, or of an array of rows. Both count from 1."""
        return np.minimum(row * self.every, self.episodes)


class RowSums:
    """Turns chunks of episodes into finished rows. It adds in episode order, whatever the chunks.

    A measure that is not summed takes its value at the row's last episode.
    """

    def __init__(
        self,
        rows: Rows,
        measure: Measure = REGRET,
        done: int = 0,
        unfinished: Mapping[str, Floats] | None = None,
    ) -> None:
        self.rows, self.measure, self.done = rows, measure, done
        self.unfinished = dict(unfinished or {})
        """For each column, each seed's sum so far in the row that is still open."""

    def add(self, columns: Mapping[str, Floats]) -> Mapping[str, Floats]:
        """From columns [seeds, episodes] to columns [seeds, rows]."""
        seeds, episodes = columns[self.measure.column].shape
        offset, every = self.done % self.rows.every, self.rows.every
        self.done += episodes
        if every == 1:
            return columns
        finished, left_over = divmod(offset + episodes, every)
        if left_over and self.done == self.rows.episodes:
            finished += 1
        row_of = np.concatenate([[0], (offset + np.arange(episodes)) // every])
        result = {}
        for name, values in columns.items():
            terms = np.column_stack([self.unfinished.get(name, np.zeros(seeds)), values])
            sums = np.array([np.bincount(row_of, term, minlength=finished + 1) for term in terms], float)
            result[name], self.unfinished[name] = sums[:, :finished], sums[:, finished]
        if not self.measure.summed:
            ends = np.minimum(np.arange(1, finished + 1) * every - offset, episodes)
            result[self.measure.column] = columns[self.measure.column][:, ends - 1]
        return result
