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
from linrl.base.settings import Count, Index, Number, Probability, Settings, UserPath, seed_list
from linrl.base.text import as_text
from linrl.cli.command import command, report
from linrl.cli.config import parse_command, parse_values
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
        return _train(arguments)
    action = _check if arguments[0] == "check" else _tabulate_stored
    action(parse_values(arguments[1:]))
    return 0


def _train(arguments: Sequence[str]) -> int:
    from linrl.base.settings import core_count

    # Every point is read before any trains, so that a typing error costs no hours.
    wanted: dict[tuple[Run, _Evaluation], None] = {}
    cores = 1
    for point in parse_command("deep", __doc__, arguments, "deep"):
        config = point.config
        evaluation = _Evaluation.parse({key: config[key] for key in _Evaluation.model_fields})
        if not isinstance(config["domain"], dict):
            raise InputError("domain must be given")
        domain = Domain.parse({key: v for key, v in config["domain"].items() if key != "name"}, "domain.")
        cores = max(cores, core_count(config["n_jobs"]))
        for seed in seed_list(config["seeds"]):
            training = Training.parse({"domain": domain, "width": config["width"], "seed": seed})
            wanted[Run(training, training.folder(evaluation.out), evaluation.eval_steps), evaluation] = None
    if not wanted:
        return 0

    runs = list(dict.fromkeys(run for run, _ in wanted))
    stored = sum(not run.steps_left for run in runs)
    print(f"{len(runs) - stored} runs to do, {stored} already stored", file=sys.stderr, flush=True)
    errors = complete_all(runs, cores)
    for out in dict.fromkeys(each.out for _, each in wanted):
        _tabulate(
            [(run, each.tolerance) for run, each in wanted if each.out == out and run not in errors], out
        )
    for run, error in errors.items():
        report(error, f"{run.training.domain.env} width={run.training.width} seed={run.training.seed}")
    return 1 if errors else 0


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
