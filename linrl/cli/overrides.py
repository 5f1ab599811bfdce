"""Reads `key=value` words in Hydra's grammar, after quoting the paths that it would change or refuse."""

import re
from collections.abc import Sequence
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException

from linrl.base.errors import InputError

_TEXT_KEY = re.compile(r"\+*(out|env|algo|domain|env\.path|env\.name|features|model|normalization|plot)")
_NUMBER_OR_FLAG = re.compile(r"[-+]?([\d_.]+(e[-+]?[\d_]+)?|inf|nan)|true|false", re.IGNORECASE)


def parse_override(parser: OverridesParser, line: str) -> Override:
    try:
        return parser.parse_overrides([_quote_numbers(_quote_special_words(line))])[0]
    except HydraException:
        raise InputError(f"cannot read '{line}'; write key=value, or key=[a,b] without spaces") from None


def parse_values(lines: Sequence[str]) -> dict[str, Any]:
    """For the commands that take single values and compose no config."""
    overrides = [parse_override(OverridesParser.create(), line) for line in lines]
    if swept := [override for override in overrides if override.is_sweep_override()]:
        raise InputError(f"{swept[0].input_line} gives several values; use [ ] for a list")
    return {override.key_or_group: override.value() for override in overrides}


def _quote_numbers(line: str) -> str:
    """Hydra would read the folder 2027.10 as the number 2027.1."""
    key, equals, value = line.partition("=")
    if not _TEXT_KEY.fullmatch(key) or re.search(r"[\[{]|range\(", value):
        return line
    words = re.findall(r"""'[^']*'|"[^"]*"|[^,()]+|[,()]""", value)
    return key + equals + "".join(f"'{word}'" if _NUMBER_OR_FLAG.fullmatch(word) else word for word in words)


def _quote_special_words(line: str) -> str:
    """Hydra refuses a bare word with an accent or a tilde, and paths have them."""
    key, equals, value = line.partition("=")
    if "'" in value or '"' in value:
        return line

    def quoted(word: re.Match[str]) -> str:
        return word[0] if word[0].isascii() and "~" not in word[0] else f"'{word[0].strip()}'"

    is_dictionary = re.search(r"(?<!\$)\{", value)
    return key + equals + re.sub(r"[^\[\]{},:]+" if is_dictionary else r"[^\[\],]+", quoted, value)
