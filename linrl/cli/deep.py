"""Train A2C and ask whether its value network's last hidden layer is UniSOFT (Papini et al. 2021, App. G).

linrl deep domain=acrobot width=32
linrl deep -m domain=cartpole,pendulum width=16,32,64 seeds=3
linrl deep tables                                       tabulate every finished run
linrl deep check features=rollouts.npz                  check your own arrays
linrl deep check model=ppo.zip env=Acrobot-v1           check your own model; loading it runs code from it

`tables` takes eval_steps, tolerance and out. `check` takes tolerance, threshold and plot, and with a
model also normalization, eval_steps and seed.
"""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import field_validator

from linrl.base.errors import InputError, prefixed
from linrl.base.npz import read_arrays
from linrl.base.settings import Count, Index, Number, Probability, Settings, UserPath, core_count, seed_list
from linrl.base.text import as_text
from linrl.cli.command import command
from linrl.cli.flags import parse_command
from linrl.cli.launcher import Failures, execute
from linrl.cli.overrides import parse_values
from linrl.cli.points import Point
from linrl.cli.schemas import DeepSettings
from linrl.deep.covariance import DEFAULT_TOLERANCE, PAPER_STEPS, FeatureCheck, check_features
from linrl.deep.extra import require_extra
from linrl.deep.runs import Domain, Run, Training, finished_runs
from linrl.deep.sweep import complete_all
from linrl.deep.tables import RULES, read_results, readable, write_tables

_ARRAY_NAMES = ("features", "episode_lengths", "episode_starts", "episode_ends", "returns")


class _Evaluation(Settings):
    eval_steps: Count = PAPER_STEPS
    tolerance: Probability = DEFAULT_TOLERANCE
    out: UserPath = Path("outputs")


class _Check(Settings):
    tolerance: Probability | None = None
    threshold: Number | None = None
    plot: UserPath | None = None


class _ArrayCheck(_Check):
    features: UserPath


class _ModelCheck(_Check):
    model: UserPath
    env: str
    normalization: Literal[False] | UserPath | None = None
    eval_steps: Count = PAPER_STEPS
    seed: Index = 0

    @field_validator("normalization", mode="before")
    @classmethod
    def _false_is_no_path(cls, value: Any) -> Any:
        return False if str(value).lower() == "false" else value


@command
def main(arguments: Sequence[str]) -> int:
    wants_help = not {"-h", "--help"}.isdisjoint(arguments)
    if not arguments or wants_help or arguments[0] not in ("check", "tables"):
        return _train_sweep(arguments)
    action = _check if arguments[0] == "check" else _tabulate_stored
    action(parse_values(arguments[1:]))
    return 0


def _train_sweep(arguments: Sequence[str]) -> int:
    if not (sweep := parse_command("deep", __doc__, arguments)):
        return 0
    for point in sweep.points:  # Before any trains, so that a typing error costs no hours.
        _runs(point)
    if execute(sweep, _runs, _train):
        return 1
    if sweep.is_launched:  # Each job has tabulated only its own runs.
        _train(sweep.points)
    return 0


def _runs(point: Point) -> list[Run]:
    settings = DeepSettings.of(point)
    domain = Domain.parse({key: value for key, value in settings.domain.items() if key != "name"}, "domain.")
    trainings = [
        Training.parse({"domain": domain, "width": settings.width, "seed": seed})
        for seed in seed_list(settings.seeds)
    ]
    return [Run(training, training.folder(settings.out), settings.eval_steps) for training in trainings]


def _train(points: Sequence[Point]) -> Failures:
    wanted = [(run, DeepSettings.of(point)) for point in points for run in _runs(point)]
    runs = list(dict.fromkeys(run for run, _ in wanted))
    stored = sum(not run.steps_left for run in runs)
    print(f"{len(runs) - stored} runs to do, {stored} already stored", file=sys.stderr, flush=True)
    errors = complete_all(runs, max(core_count(settings.n_jobs) for _, settings in wanted))
    for out in dict.fromkeys(settings.out for _, settings in wanted):
        rows = [(run, settings.tolerance) for run, settings in wanted if settings.out == out]
        _tabulate([row for row in dict.fromkeys(rows) if row[0] not in errors], out)
    return [
        (f"{run.training.domain.env} width={run.training.width} seed={run.training.seed}", error)
        for run, error in errors.items()
    ]


def _tabulate_stored(values: Mapping[str, Any]) -> None:
    options = _Evaluation.parse(values)
    if not (runs := finished_runs(options.out, options.eval_steps)):
        raise InputError(f"{options.out / 'deep'} holds no run with eval_steps={options.eval_steps}")
    _tabulate([(run, options.tolerance) for run in runs], options.out)


def _tabulate(runs: Sequence[tuple[Run, float]], out: Path) -> None:
    if results := read_results(runs):
        print(
            as_text(readable([result.record for result in results])), RULES, sep="\n", end="\n\n", flush=True
        )
        print(*write_tables(results, out / "deep"), sep="\n")


def _check(values: Mapping[str, Any]) -> None:
    if ("features" in values) == ("model" in values):
        raise InputError("give either features=FILE.npz, or model=FILE.zip and env=NAME")
    options: _Check
    if "features" in values:
        options = _ArrayCheck.parse(values)
        source, check = options.features, _check_arrays(options)
    else:
        options = _ModelCheck.parse(values)
        source, check = options.model, _check_model(options)
    record = {"dimension": check.dimension, **check.summary(options.threshold)}
    print(as_text(readable([record])))
    print(f"Rank tolerance: {check.tolerance:g} of the largest eigenvalue, {check.eigenvalues[0]:.4g}.")
    print(RULES)
    if options.plot is not None:
        from linrl.deep.spectrum import plot_spectra
        from linrl.figures.style import FORMATS, save_figure

        suffix = options.plot.suffix[1:].lower()
        stem, formats = (
            (options.plot.with_suffix(""), [suffix]) if suffix in FORMATS else (options.plot, FORMATS)
        )
        print(*save_figure(plot_spectra({source.stem: check}), stem, formats), sep="\n")


def _check_arrays(options: _ArrayCheck) -> FeatureCheck:
    with prefixed(str(options.features)):
        return check_features(**read_arrays(options.features, _choose_arrays), tolerance=options.tolerance)


def _choose_arrays(names: list[str]) -> list[str]:
    if "features" not in names:
        raise InputError(f"no array is named features; it holds {', '.join(names) or 'nothing'}")
    return [name for name in names if name in _ARRAY_NAMES]


def _check_model(options: _ModelCheck) -> FeatureCheck:
    require_extra()
    from linrl.deep.environments import without_bullet_chatter
    from linrl.deep.networks import check_model

    with without_bullet_chatter(options.env):
        return check_model(
            options.model,
            options.env,
            normalization=options.normalization,
            steps=options.eval_steps,
            seed=options.seed,
            tolerance=options.tolerance,
        )
