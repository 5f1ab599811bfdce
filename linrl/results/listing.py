"""What a folder holds: a row for each run, or for each run, seed and episode."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from linrl.results.columns import column_names, read_columns
from linrl.results.filters import Where
from linrl.results.finding import find_folders
from linrl.results.selection import Runs, RunSource, as_results, listed
from linrl.results.settings import chosen_keys, varying_keys
from linrl.results.superseding import successors
from linrl.results.tables import setting_cells

if TYPE_CHECKING:
    import pandas as pd

ALWAYS_LISTED = ["env", "algo", "reps", "episodes", "c_beta"]


def list_runs(sources: RunSource | Iterable[RunSource] = "outputs", where: Where = ()) -> "pd.DataFrame":
    """List stored runs as `linrl runs` does, also those that are unfinished or superseded.

    Args:
        sources: A path with runs at any depth below it, what `run_jobs` returned, or a list of these.
        where: Filters, as in `load_runs`.

    Returns:
        A row for each run: its `date`, its `state` ("finished", "unfinished" or "superseded"), its finished
        `seeds` and `seeds_wanted`, a column for each setting that varies, the keys whose values were
        `chosen` by linrl, its `folder`, the folder that it is `superseded_by`, and its `command`.

    Example:
        >>> import linrl
        >>> folders = linrl.run_jobs([linrl.make_job(episodes=200)], seeds=3)
        >>> linrl.list_runs("outputs", "episodes=200")["state"].tolist()
        ['finished']
    """
    import pandas as pd

    folders = find_folders(listed(sources), where=where, superseded=True)
    # A filter must hide neither a later run, nor the setting that it selects by.
    everything = find_folders(listed(sources), superseded=True, warns=False)
    later = {old.path: new.path for old, new in successors(everything).items()}
    keys = [*ALWAYS_LISTED, *varying_keys([folder.record for folder in everything])]
    rows = []
    for folder in folders:
        provenance, finished = folder.record["provenance"], folder.finished()
        wanted = len({*folder.config["seeds"], *finished})
        state = "finished" if len(finished) == wanted else "unfinished"
        rows.append(
            {
                "date": provenance.get("date", ""),
                "state": "superseded" if folder.path in later else state,
                "seeds": len(finished),
                "seeds_wanted": wanted,
                **setting_cells(folder.record, keys),
                "chosen": " ".join(chosen_keys(folder.record)),
                "folder": str(folder.path),
                "superseded_by": str(later.get(folder.path, "")),
                "command": provenance.get("command", ""),
            }
        )
    return pd.DataFrame(rows)


def episode_table(results: Runs) -> "pd.DataFrame":
    """Read runs as a tidy table, with a row for each run, seed and episode.

    Args:
        results: What `run_jobs` or `load_runs` returned, a path, or a list of these.

    Returns:
        The columns `run` (its label), one for each setting that varies, `seed`, `episode`, `regret`,
        `cumulative_regret`, and those that the algorithms recorded. With `record_every`, a row holds the
        sums of that many episodes. Pooled results give the rows of all their runs.

    Example:
        >>> import linrl
        >>> table = linrl.episode_table(linrl.run_jobs([linrl.make_job(episodes=200)], seeds=3))
        >>> len(table), list(table)
        (600, ['run', 'seed', 'episode', 'regret', 'cumulative_regret'])
    """
    import pandas as pd

    runs = [(result.label.render(), run) for result in as_results(results) for run in result.runs]
    keys = varying_keys([run.record for _, run in runs])
    parts = []
    for label, run in runs:
        folder, measure = run.folder, run.folder.measure
        episodes = folder.rows.last_episode(np.arange(folder.rows.total) + 1)
        for seed in run.curves.seeds.tolist():
            stored = read_columns(folder, seed, column_names(folder, seed))
            columns: dict[str, Any] = {"run": label, **setting_cells(run.record, keys), "seed": seed}
            columns |= {"episode": episodes, measure.column: stored.pop(measure.column)}
            if measure.summed:
                columns[f"cumulative_{measure.column}"] = columns[measure.column].cumsum()
            columns |= {f"recorded_{name}" if name in columns else name: own for name, own in stored.items()}
            parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)
