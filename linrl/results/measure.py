"""What a run's seed files measure."""

from typing import NamedTuple


class Measure(NamedTuple):
    column: str
    signed: bool
    """Whether a value may be negative."""
    summed: bool
    """Whether a curve is the sum over episodes so far, or else the value at each episode."""

    @property
    def title(self) -> str:
        """What a curve shows, as in "cumulative regret"."""
        return f"cumulative {self.column}" if self.summed else self.column


REGRET = Measure("regret", signed=False, summed=True)
