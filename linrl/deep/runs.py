"""A run's settings and its folder. Nothing here needs PyTorch, and no file holds a pickle.

<out>/deep/<environment>/width16-seed0-<hash>/
    run.json                  the settings
    versions.json             the libraries that trained it
    weights.npz               the networks and the observation statistics
    evaluation-<steps>.npz    Λ, and each episode's length and return
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from linrl.base.arrays import digest
from linrl.base.errors import InputError, prefixed
from linrl.base.files import replacing, safe_name, write_json
from linrl.base.npz import read_arrays
from linrl.base.settings import Count, Index, NonNegative, Number, Settings
from linrl.deep.covariance import MAX_DIMENSION, FeatureCheck

WEIGHTS = "weights.npz"

_Fraction = Annotated[Number, Field(ge=0, le=1)]
_Positive = Annotated[Number, Field(gt=0)]


class Domain(Settings):
    """An environment and how A2C trains on it. From `n_steps` on, names and defaults are A2C's own."""

    env: str
    threshold: Number
    train_steps: Count
    n_envs: Annotated[Count, Field(le=1024)] = 1
    normalize: bool = False
    linear_decay: bool = False
    n_steps: Annotated[Count, Field(le=100_000)] = 5
    learning_rate: _Positive = 7e-4
    gamma: _Fraction = 0.99
    gae_lambda: _Fraction = 1.0
    ent_coef: NonNegative = 0.0
    vf_coef: _Positive = 0.5
    max_grad_norm: _Positive = 0.5
    use_sde: bool = False
    sde_sample_freq: int = -1
    log_std_init: Number = 0.0
    ortho_init: bool = True

    @property
    def training(self) -> dict[str, Any]:
        """All that bears on the trained model."""
        return self.model_dump(exclude={"threshold"})


class Training(Settings):
    domain: Domain
    width: Annotated[Count, Field(le=MAX_DIMENSION)]
    seed: Annotated[Index, Field(lt=2**32)]

    def folder(self, out: Path) -> Path:
        fingerprint = digest([sorted(self.domain.training.items())])[:10]
        return out / "deep" / safe_name(self.domain.env) / f"width{self.width}-seed{self.seed}-{fingerprint}"

    @classmethod
    def read(cls, folder: Path) -> "Training":
        path = folder / "run.json"
        try:
            return cls.parse(json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"cannot read {path}: {error}") from None


@dataclass(frozen=True)
class Run:
    training: Training
    folder: Path
    eval_steps: int

    @property
    def weights(self) -> Path:
        return self.folder / WEIGHTS

    @property
    def evaluation(self) -> Path:
        return self.folder / f"evaluation-{self.eval_steps}.npz"

    @property
    def steps_left(self) -> int:
        if self.evaluation.exists():
            return 0
        return self.eval_steps + (0 if self.weights.exists() else self.training.domain.train_steps)

    def write_settings(self) -> None:
        write_json(self.folder / "run.json", self.training.model_dump())

    def write_check(self, check: FeatureCheck) -> None:
        write_arrays(self.evaluation, {name: getattr(check, name) for name in _EVALUATION})

    def read_check(self, tolerance: float) -> FeatureCheck:
        arrays = read_stored(self.evaluation)
        if arrays.keys() != set(_EVALUATION):
            raise InputError(f"{self.evaluation} is not an evaluation; delete it to evaluate again")
        return FeatureCheck(arrays["covariance"], arrays["episode_lengths"], tolerance, arrays["returns"])


_EVALUATION = ("covariance", "episode_lengths", "returns")


def finished_runs(out: Path, eval_steps: int) -> list[Run]:
    paths = sorted(out.glob(f"deep/*/*/evaluation-{eval_steps}.npz"))
    return [Run(Training.read(path.parent), path.parent, eval_steps) for path in paths]


def write_arrays(path: Path, arrays: dict[str, Any]) -> None:
    with replacing(path) as file:
        np.savez(file, **arrays)


def read_stored(path: Path) -> dict[str, NDArray]:
    with prefixed(str(path)):
        return read_arrays(path)
