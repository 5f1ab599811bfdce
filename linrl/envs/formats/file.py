"""A user's MDP from an .npz file."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import model_validator

from linrl.base.errors import prefixed
from linrl.base.npz import read_arrays
from linrl.base.settings import Count
from linrl.envs.base import Environment, Family
from linrl.envs.formats.named_arrays import Reading, RewardAxes, from_arrays, known_names
from linrl.mdp.transitions import Axes
from linrl.usercode.origins import note_file


class FileFamily(Family):
    """A setting that is None comes from the file."""

    is_generated = False

    path: Path
    horizon: Count | None = None
    axes: Axes | None = None
    reward_axes: RewardAxes | None = None

    @model_validator(mode="before")
    @classmethod
    def _require_path(cls, values: Any) -> Any:
        if not isinstance(values.get("path"), str | Path):
            raise ValueError("env.path must name an .npz file, as in env=file env.path=mdp.npz")
        return values

    def build(self) -> Environment:
        with prefixed(str(self.path)):
            arrays = read_arrays(self.path, self._choose)
            environment = from_arrays(arrays, **self.model_dump(include=set(Reading.model_fields)))
        note_file(self.path)
        return replace(environment, name=self.path.stem)

    def _choose(self, names: list[str]) -> list[str]:
        known = known_names(names)
        if others := [name for name in names if name not in known]:
            logging.getLogger("linrl").warning("%s: linrl has no use for %s.", self.path, ", ".join(others))
        return known
