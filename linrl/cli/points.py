"""From Hydra overrides to the points of a sweep, each with its config as a plain dictionary."""

import itertools
import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from hydra._internal.config_loader_impl import get_overrides_dirname
from hydra.core.hydra_config import HydraConfig
from hydra.core.object_type import ObjectType
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, OverrideType
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from linrl.base.arrays import digest
from linrl.base.errors import InputError
from linrl.base.files import safe_name
from linrl.base.settings import plain
from linrl.cli.loader import Loader, is_group_setting, own_hydra_state
from linrl.cli.overrides import parse_override

MAX_POINTS = 100_000

_log = logging.getLogger("linrl")


@dataclass(frozen=True)
class Point:
    overrides: list[str]
    label: str
    """The overrides that tell it from the other points. A single point has none."""
    outcome: dict[str, Any] | InputError
    """Its config, or the reason why it has none."""

    @property
    def config(self) -> dict[str, Any]:
        if isinstance(self.outcome, InputError):
            raise self.outcome
        return self.outcome

    @property
    def folder_name(self) -> str:
        return f"{safe_name(self.label)}-{digest([self.label])[:6]}"


class Sweep:
    """The points that some overrides ask for. `multirun` is Hydra's -m."""

    def __init__(self, loader: Loader, lines: Sequence[str], multirun: bool = True) -> None:
        self.loader = loader
        self._parse = cache(partial(parse_override, OverridesParser.create(loader)))
        self._composed: dict[tuple[str, ...], DictConfig | InputError] = {}
        self._added: set[tuple[tuple[str, ...], str]] = set()
        self._resolver_cache: dict[str, Any] = defaultdict(dict)
        with own_hydra_state(), loader.one_line_errors():
            typed = [self._parse(line) for line in lines]
            self.fixed_lines = _fixed_lines(typed)
            hydra = self._compose(self.fixed_lines).hydra
            self.is_multirun = multirun or hydra.mode == RunMode.MULTIRUN
            self.is_launched = self.is_multirun and not hydra.launcher._target_.endswith(".BasicLauncher")
            self._groups = loader.get_group_options(
                "", ObjectType.GROUP, loader.config_name, self.fixed_lines
            )
            rows = [row for overrides in self._by_experiment(typed) for row in self._expand(overrides)]
            common = set.intersection(*(set(_fixed_lines(row)) for row in rows))
            self.points = [self._point(row, common, number) for number, row in enumerate(rows)]
            self._note_unused(hydra, typed)

    def _by_experiment(self, typed: list[Override]) -> list[list[Override]]:
        """Each experiment of +experiment=a,b keeps its own sweep, which Hydra would drop."""
        choices = [[override] for override in typed]
        for position, override in enumerate(typed):
            if override.key_or_group == "experiment":
                _check_sweep([override], self.is_multirun)
                choices[position] = self._values(override)
        return [list(overrides) for overrides in itertools.product(*choices)]

    def _expand(self, typed: list[Override]) -> list[list[Override]]:
        """The product of the sweep in hydra.sweeper.params and the typed one, which wins where they meet."""
        sweeper = self._compose(_fixed_lines(typed)).hydra.sweeper
        if not sweeper._target_.endswith(".BasicSweeper"):
            raise InputError("sweeper plugins do not work with linrl; sweep with -m key=a,b")
        params = sweeper.params if self.is_multirun and sweeper.params else {}
        keys = {_target(override) for override in typed}
        written = [self._parse(f"{key}={values}") for key, values in params.items()]
        overrides = [override for override in written if _target(override) not in keys] + typed
        _check_sweep(overrides, self.is_multirun)
        return [list(row) for row in itertools.product(*map(self._values, overrides))]

    def _values(self, override: Override) -> list[Override]:
        if not override.is_sweep_override():
            return [override]
        key = override.get_key_element()
        return [self._parse(f"{key}={value}") for value in override.sweep_string_iterator()]

    def _compose(self, lines: list[str]) -> DictConfig:
        if (key := tuple(lines)) not in self._composed:
            try:
                with self.loader.one_line_errors():
                    config = self.loader.load_configuration(self.loader.config_name, lines, RunMode.MULTIRUN)
                self._composed[key] = config
            except InputError as error:
                self._composed[key] = error
        outcome = self._composed[key]
        if isinstance(outcome, InputError):
            raise outcome
        return outcome

    def _point(self, row: list[Override], common: set[str], number: int) -> Point:
        lines = _fixed_lines(row)
        varying = [override for override in row if override.input_line not in common]
        label = " ".join(_fixed_lines(varying))
        try:
            with self.loader.one_line_errors():
                return Point(lines, label, self._resolve(self._config(row, varying), row, number))
        except InputError as error:
            return Point(lines, label, error)

    def _config(self, row: list[Override], varying: list[Override]) -> DictConfig:
        """Composing is slow, so points that differ only in single values overwrite those in one config."""
        overwritten = [override for override in varying if self._is_single_value(override, row)]
        lines = _fixed_lines([override for override in row if override not in overwritten])
        config = self._compose(lines)
        for override in overwritten:
            place = tuple(lines), override.key_or_group
            if is_group_setting(override) or place in self._added:
                override = replace(override, type=OverrideType.FORCE_ADD)
            self.loader._apply_overrides_to_config([override], config)
            self._added.add(place)
        for group, option in config.hydra.runtime.choices.items_ex(resolve=False):
            if option == "???":
                raise InputError(f"{group} must be given, as in {group}=NAME")
        return config

    def _is_single_value(self, override: Override, row: list[Override]) -> bool:
        """Whether it replaces one value outright, and no other override reaches that value."""
        if self._is_choice(override) or override.is_delete() or isinstance(override.value(), dict):
            return False
        key = f"{override.key_or_group}."
        keys = [f"{other.key_or_group}." for other in row if not self._is_choice(other)]
        return sum(key.startswith(other) or other.startswith(key) for other in keys) == 1

    def _is_choice(self, override: Override) -> bool:
        is_group = override.key_or_group in self._groups or "/" in override.key_or_group
        return is_group and not isinstance(override.value(), dict)

    def _resolve(self, config: DictConfig, row: list[Override], number: int) -> dict[str, Any]:
        keys = [str(key) for key in config if key != "hydra"]
        values = {
            str(key): OmegaConf.to_container(value) if OmegaConf.is_config(value) else value
            for key, value in config.items_ex(resolve=False, keys=keys)
        }
        if "${" not in (text := repr(values)) and "???" not in text:
            return values
        OmegaConf.set_cache(config, self._resolver_cache)  # So that ${now:…} is one time in all points.
        self._describe_job(config, [override for override in row if not override.is_hydra_override()], number)
        values = {key: plain(config[key]) for key in keys}
        self._resolver_cache = OmegaConf.get_cache(config)
        return values

    def _describe_job(self, config: DictConfig, overrides: list[Override], number: int) -> None:
        """Fills in what ${hydra:…} reads, as Hydra does when it starts a job."""
        hydra = config.hydra
        HydraConfig.instance().cfg = config  # type: ignore[assignment]
        hydra.mode = RunMode.MULTIRUN if self.is_multirun else RunMode.RUN
        hydra.job.id = hydra.job.num = number
        hydra.overrides.task = _fixed_lines(overrides)
        hydra.job.override_dirname = get_overrides_dirname(overrides, **hydra.job.config.override_dirname)
        folder = Path(hydra.sweep.dir, str(hydra.sweep.subdir)) if self.is_multirun else Path(hydra.run.dir)
        hydra.runtime.output_dir = str(folder.absolute())

    def _note_unused(self, hydra: DictConfig, typed: list[Override]) -> None:
        if not self.is_multirun and (
            hydra.sweeper.params or hydra.runtime.choices["hydra/launcher"] != "basic"
        ):
            _log.warning("hydra.sweeper.params and hydra/launcher have no effect without -m.")
        for key in (override.key_or_group for override in typed):
            if key in ("hydra.run.dir", "hydra.sweep.dir", "hydra.job.chdir") and not self.is_launched:
                _log.warning("Results go under out, whatever %s is.", key)


def _fixed_lines(overrides: Sequence[Override]) -> list[str]:
    return [str(override.input_line) for override in overrides if not override.is_sweep_override()]


def _target(override: Override) -> tuple[str, str | None, bool]:
    """What it sets. algo={delta:0.1} merges into the chosen algorithm, and does not replace the choice."""
    merges = is_group_setting(override) and "." not in override.key_or_group
    return override.key_or_group, override.package, merges


def _check_sweep(overrides: list[Override], is_multirun: bool) -> None:
    targets = [_target(override) for override in overrides]
    count = 1
    for override in filter(Override.is_sweep_override, overrides):
        key, line = override.key_or_group, override.input_line
        if not override.is_discrete_sweep():
            raise InputError(f"{line}: list the values, or use range(start,stop,step)")
        values = list(itertools.islice(override.sweep_iterator(), MAX_POINTS + 1))
        # Whoever types seeds=0,1 means those two seeds, and not a run with none and a run with one.
        if key in ("seeds", "tuning_seeds") and not all(isinstance(value, list) for value in values):
            raise InputError(
                f"{line}: a number is a count of seeds; list seeds in brackets, as in {key}=[3,7]"
            )
        if not is_multirun:
            raise InputError(f"{line} gives several values; add -m to sweep, or [ ] for a list")
        if override.is_hydra_override():
            raise InputError(f"{line}: Hydra's own settings cannot be swept")
        if targets.count(_target(override)) > 1:
            raise InputError(f"{key} is both swept and set")
        count *= len(values)
        if not 1 <= count <= MAX_POINTS:
            raise InputError(f"{line}: a sweep must have from 1 to {MAX_POINTS:,} points")
