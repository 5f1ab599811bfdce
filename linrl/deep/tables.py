"""The paper's Tables 3-5 from stored runs: CSV, Markdown, LaTeX, and the figure of their spectra."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from linrl.base.files import write_text
from linrl.base.text import Label, Maths, TextTable, as_latex, write_csv
from linrl.deep.covariance import PAPER_LAMBDA_MIN, FeatureCheck
from linrl.deep.runs import Run

RULES = (
    "UniSOFT: the rank is full. "
    f"Paper's rule, inferred from its tables: the smallest eigenvalue is at least {PAPER_LAMBDA_MIN:g}."
)

_SHOWN: dict[str, tuple[str, str]] = {
    "domain": ("Domain", ""),
    "width": ("Width", ""),
    "dimension": ("d", ""),
    "seed": ("Seed", ""),
    "train_steps": ("Trained", ","),
    "mean_reward": ("Return", ".1f"),
    "std_reward": ("SD", ".1f"),
    "eval_steps": ("Steps", ","),
    "eval_episodes": ("Episodes", ","),
    "rank": ("Rank", ""),
    "rank_float32": ("Rank (float32)", ""),
    "lambda_min": ("λ min", ".2g"),
    "unisoft": ("UniSOFT", ""),
    "unisoft_paper": ("Paper's rule", ""),
}


@dataclass(frozen=True)
class Result:
    run: Run
    check: FeatureCheck
    label: str
    """The environment, and the settings in which its runs differ apart from their length."""

    @property
    def record(self) -> dict[str, Any]:
        """A row of the CSV table."""
        training, domain = self.run.training, self.run.training.domain
        summary = self.check.summary(domain.threshold)
        leading = ("mean_reward", "rank", "lambda_min", "unisoft", "unisoft_paper")
        return {
            "domain": self.label,
            "width": training.width,
            "train_steps": domain.train_steps,
            **{key: summary[key] for key in leading},
            "seed": training.seed,
            **summary,
            "lambda_max": self.check.eigenvalues[0],
            "tolerance": self.check.tolerance,
            "threshold": domain.threshold,
            "folder": str(self.run.folder),
        }


def read_results(runs: Sequence[tuple[Run, float]]) -> list[Result]:
    """The result of each run at its tolerance, in the paper's order: by width, then by domain."""
    seen: dict[tuple[str, str], set[object]] = {}
    for run, _ in runs:
        for key, value in run.training.domain.training.items():
            seen.setdefault((run.training.domain.env, key), set()).add(value)
    results = []
    for run, tolerance in runs:
        domain = run.training.domain
        differences = [
            f"{key}={value}"
            for key, value in domain.training.items()
            if key != "train_steps" and len(seen[domain.env, key]) > 1
        ]
        results.append(Result(run, run.read_check(tolerance), ", ".join([domain.env, *differences])))
    return sorted(results, key=lambda row: (row.run.training.width, row.label, row.run.training.seed))


def readable(records: Sequence[Mapping[str, Any]]) -> TextTable:
    """The tolerance and the threshold are shown only if they tell two rows of one run apart."""
    shown, folders = dict(_SHOWN), {record.get("folder") for record in records}
    for key in ("tolerance", "threshold"):
        if len({(record.get("folder"), record.get(key)) for record in records}) > len(folders):
            shown[key] = (key.title(), "g")
    return [
        {heading: format(record[key], spec) for key, (heading, spec) in shown.items() if key in record}
        for record in records
    ]


def write_tables(results: Sequence[Result], folder: Path) -> list[Path]:
    """One CSV of every row; in Markdown and LaTeX, a table for each width, as in the paper."""
    import pandas as pd

    from linrl.deep.spectrum import plot_domains
    from linrl.figures.style import save_figure

    records = [result.record for result in results]
    tables: dict[str, list[dict[str, str | Label]]] = {}
    for row in map(dict, readable(records)):
        tables.setdefault(f"Hidden layers [64, {row.pop('Width')}]", []).append(row)
    tolerances = ", ".join(f"{value:g}" for value in sorted({record["tolerance"] for record in records}))
    note = f"Rank tolerance: {tolerances} of the largest eigenvalue. {RULES}"

    csv, markdown, latex = (folder / f"tables.{suffix}" for suffix in ("csv", "md", "tex"))
    write_csv(csv, pd.DataFrame(records))
    sections = [f"## {name}\n\n{note}\n\n{_as_markdown(rows)}" for name, rows in tables.items()]
    write_text(markdown, "\n".join(sections))
    sections = [f"% {name}. {note}\n{as_latex(_typeset(rows))}" for name, rows in tables.items()]
    write_text(latex, "\n".join(sections))

    panels: dict[str, list[tuple[FeatureCheck, bool]]] = {}
    for result, record in zip(results, records, strict=True):
        panels.setdefault(result.label, []).append((result.check, record["unisoft"] != "not learned"))
    figure = plot_domains(dict(sorted(panels.items())))
    return [csv, markdown, latex, *save_figure(figure, folder / "spectra")]


def _as_markdown(rows: TextTable) -> str:
    def line(cells: Any) -> str:
        return "| " + " | ".join(re.sub(r"[\\|*_<\[`]", r"\\\g<0>", cell) for cell in cells) + " |\n"

    rule = "|---" + "|---:" * (len(rows[0]) - 1) + "|\n"
    return line(rows[0]) + rule + "".join(line(row.values()) for row in rows)


def _typeset(rows: TextTable) -> TextTable:
    """Numbers as mathematics, for true minus signs and powers of ten."""

    def cell(text: str | Label) -> str | Label:
        if not (isinstance(text, str) and re.fullmatch(r"-?[\d.,]+(e[-+]\d+)?", text)):
            return text
        digits, _, power = text.replace(",", "{,}").partition("e")
        return Label((Maths(text, rf"{digits} \times 10^{{{int(power)}}}" if power else digits),))

    return [{heading: cell(text) for heading, text in row.items()} for row in rows]
