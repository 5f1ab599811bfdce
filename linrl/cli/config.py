"""From a Hydra command line to plain dictionaries, one for each point of a sweep.

Hydra parses the overrides, expands the sweep and composes each choice of config groups once. Values
are then set here, which is far quicker than composing every point, and lets one point fail alone.
"""

import argparse
import copy
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from linrl.base.configs import CONF, is_code, is_own, read_option, refuse_code, shipped
from linrl.base.errors import InputError, unknown

MAX_POINTS = 100_000

_TEXT_KEYS = {
    "out",
    "env",
    "algo",
    "domain",
    "env.path",
    "env.name",
    "features",
    "model",
    "normalization",
    "plot",
}
"""Keys that take a path or a name."""
_NUMBER_OR_FLAG = re.compile(r"[-+]?([\d_.]+(e[-+]?[\d_]+)?|inf|nan)|true|false", re.IGNORECASE)
_CONFIG_ERRORS = (HydraException, OmegaConfBaseException, YAMLError, UnicodeError)


@dataclass(frozen=True)
class Point:
    """One point of a sweep: its config, or the reason why it has none."""

    label: str
    """The overrides that tell it from the other points."""
    outcome: dict[str, Any] | InputError

    @property
    def config(self) -> dict[str, Any]:
        if isinstance(self.outcome, InputError):
            raise self.outcome
        return self.outcome


def parse_command(
    name: str, summary: str, arguments: Sequence[str], config_name: str = "config"
) -> list[Point]:
    """The points that a command line asks for. With `--cfg` it prints them and returns none."""
    parser = argparse.ArgumentParser(
        f"linrl {name}",
        description=summary,
        epilog=f"defaults:\n{(CONF / f'{config_name}.yaml').read_text('utf-8')}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="Hydra overrides")
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over key=a,b,c")
    parser.add_argument(
        "-cd", "--config-dir", type=Path, help="a folder with more configs, laid out like conf/"
    )
    parser.add_argument(
        "-c", "--cfg", nargs="?", const="job", choices=["job"], help="print the config and stop"
    )
    options = parser.parse_intermixed_args(arguments)
    points = compose_points(options.overrides, options.multirun, config_name, options.config_dir)
    if options.cfg:
        print("---\n".join(OmegaConf.to_yaml(point.config) for point in points), end="")
    return [] if options.cfg else points


def compose_points(
    overrides: Sequence[str], sweep: bool = True, config_name: str = "config", config_dir: Path | None = None
) -> list[Point]:
    with initialize_config_dir(str(CONF), version_base="1.3"):
        composer = _Composer(config_name, config_dir)
        parsed = [composer.parse(override) for override in overrides]
        swept = [override for override in parsed if override.is_sweep_override()]
        _refuse_swept_seed_counts(swept)
        if swept and not sweep:
            raise InputError(
                f"{swept[0].input_line} gives several values; add -m to sweep, or [ ] for a list"
            )
        _check_sweep(parsed, swept)
        keys = {override.get_key_element() for override in swept}
        return [
            Point(" ".join(line for line in lines if line.partition("=")[0] in keys), composer.outcome(lines))
            for lines in BasicSweeper.split_arguments(parsed, max_batch_size=None)[0]
        ]


def parse_values(lines: Sequence[str]) -> dict[str, Any]:
    """Plain `key=value` words, with values in Hydra's grammar."""
    overrides = [_parse(OverridesParser.create(), line) for line in lines]
    if swept := [override for override in overrides if override.is_sweep_override()]:
        raise InputError(f"{swept[0].input_line} gives several values; use [ ] for a list")
    return {override.key_or_group: override.value() for override in overrides}


def _parse(parser: OverridesParser, line: str) -> Override:
    try:
        return parser.parse_overrides([_keep_as_typed(_quote_words(line))])[0]
    except HydraException:
        raise InputError(f"cannot read '{line}'; write key=value, or key=[a,b] without spaces") from None


def _refuse_swept_seed_counts(swept: list[Override]) -> None:
    """Whoever types seeds=0,1 means those two seeds, and not a run with none and a run with one."""
    for override in swept:
        key = override.key_or_group
        if key not in ("seeds", "tuning_seeds") or not override.is_discrete_sweep():
            continue
        if not all(isinstance(value, list) for value in override.sweep_iterator()):
            raise InputError(
                f"{override.input_line}: a number is a count of seeds; "
                f"list the seeds in brackets, as in {key}=[3,7]"
            )


def _check_sweep(parsed: list[Override], swept: list[Override]) -> None:
    keys = [override.key_or_group for override in parsed]
    count = 1
    for override in swept:
        if keys.count(override.key_or_group) > 1:
            raise InputError(f"{override.key_or_group} is both swept and set")
        if not override.is_discrete_sweep():
            raise InputError(f"{override.input_line}: list the values, or use range(start,stop,step)")
        count *= sum(1 for _ in zip(range(MAX_POINTS + 1), override.sweep_iterator(), strict=False))
        if not 1 <= count <= MAX_POINTS:
            raise InputError(f"{override.input_line}: a sweep must have from 1 to {MAX_POINTS:,} points")


class _Composer:
    def __init__(self, config_name: str, config_dir: Path | None) -> None:
        self.config_name, self.config_dir = config_name, config_dir
        self.parser = OverridesParser.create(GlobalHydra.instance().config_loader())
        self.groups = {path.name: shipped(path.name) for path in CONF.iterdir() if path.is_dir()}
        self.parsed: dict[str, Override] = {}
        self.composed: dict[tuple[str, ...], dict[str, Any]] = {}
        if config_dir is not None and not config_dir.is_dir():
            raise InputError(f"--config-dir {config_dir} is not a folder")
        for path in config_dir.glob("*/*.yaml") if config_dir and config_dir.resolve() != CONF else ():
            options = self.groups.setdefault(path.parent.name, [])
            if path.stem in options:
                raise InputError(f"{path} has the name of a built-in config, which would hide it; rename it")
            options.append(path.stem)

    def parse(self, line: str) -> Override:
        if line not in self.parsed:
            self.parsed[line] = _parse(self.parser, line)
        return self.parsed[line]

    def outcome(self, lines: Sequence[str]) -> dict[str, Any] | InputError:
        try:
            return self._config([self.parse(line) for line in lines])
        except InputError as error:
            return error
        except _CONFIG_ERRORS as error:
            return InputError(str(error).partition("\n    full_key")[0].partition("\nConfig search path")[0])

    def _config(self, overrides: list[Override]) -> dict[str, Any]:
        choices = {
            each.key_or_group: str(each.value()) for each in overrides if each.key_or_group in self.groups
        }
        key = tuple(f"{group}={option}" for group, option in choices.items())
        if key not in self.composed:
            self.composed[key] = self._compose(choices)
        config = copy.deepcopy(self.composed[key])
        for override in overrides:
            if override.key_or_group not in choices:
                _set(config, override)
        if "${" in repr(config):
            return _plain(OmegaConf.create(config), resolve=True)
        return config

    def _compose(self, choices: dict[str, str]) -> dict[str, Any]:
        files = {group: read_option(group, each) for group, each in choices.items() if is_own(group, each)}
        named = {group: option for group, option in choices.items() if group not in files}
        for group, option in named.items():
            if option not in self.groups[group]:
                raise unknown(group, option, self.groups[group])
        lines = [f"{group}='{option}'" for group, option in named.items()]
        if self.config_dir:
            lines.append(f"hydra.searchpath=['file://{self.config_dir.resolve()}']")
        composed = compose(self.config_name, lines, return_hydra_config=True)
        chosen = _plain(composed.hydra.runtime.choices)
        config = _plain(OmegaConf.masked_copy(composed, [str(key) for key in composed if key != "hydra"]))
        for group in config.keys() & chosen.keys():
            config[group] = {"name": chosen[group], **config[group]}
            refuse_code(config[group], f"{group}/{chosen[group]}.yaml")
        # A file in --config-dir can set top-level keys too, and an interpolation could spell anything.
        for key, group in (("reps", ""), ("algos", "algo")):
            if any(is_code(word, group) or "${" in word for word in _words(config.get(key))):
                raise InputError(f"YAML cannot name code or interpolate in {key}; use the command line")
        return config | files


def _words(value: Any) -> list[str]:
    inner = list(value.values()) if isinstance(value, dict) else value
    return [word for each in inner for word in _words(each)] if isinstance(inner, list) else [str(value)]


def _plain(config: Any, resolve: bool = False) -> Any:
    return OmegaConf.to_container(config, resolve=resolve)


def _set(config: dict[str, Any], override: Override) -> None:
    """Keys inside a group need no `+`: the group's own settings refuse those that they do not know."""
    *parents, last = path = override.key_or_group.split(".")
    if path[0] not in config:
        raise unknown("key", override.key_or_group, config)
    node = config
    for parent in parents:
        node = node.setdefault(parent, {})
        if not isinstance(node, dict):
            raise InputError(f"cannot set {override.key_or_group}: {parent} has no keys of its own")
    if override.is_delete() and parents:
        node.pop(last, None)
    else:
        node[last] = None if override.is_delete() else override.value()


def _keep_as_typed(line: str) -> str:
    """Hydra would read the folder 2027.10 as the number 2027.1."""
    key, equals, value = line.partition("=")
    if key.lstrip("+") not in _TEXT_KEYS or re.search(r"[\[{]|range\(", value):
        return line
    words = re.findall(r"""'[^']*'|"[^"]*"|[^,()]+|[,()]""", value)
    return key + equals + "".join(f"'{word}'" if _NUMBER_OR_FLAG.fullmatch(word) else word for word in words)


def _quote_words(line: str) -> str:
    """Hydra's grammar refuses a bare word with an accent, and paths have them."""
    key, equals, value = line.partition("=")
    if "'" in value or '"' in value:
        return line

    def quoted(word: re.Match[str]) -> str:
        return word[0] if word[0].isascii() and "~" not in word[0] else f"'{word[0].strip()}'"

    return key + equals + re.sub(r"[^\[\]{},:]+" if "{" in value else r"[^\[\],]+", quoted, value)
