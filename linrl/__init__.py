"""Regret experiments in linear MDPs. See docs/python.md for these names."""

import importlib
from typing import Any

__version__ = "0.2.0"

# Imported on first use, so that plotting does not wait for numba, nor running for matplotlib.
_HOMES = {
    "InputError": "base.errors",
    "MDP": "mdp",
    "Transitions": "mdp",
    "solve": "mdp",
    "evaluate": "mdp",
    "Representation": "features",
    "one_hot": "features",
    "Environment": "envs.base",
    "load_environment": "envs.loading",
    "load_representation": "envs.loading",
    "export_environment": "envs.exporting",
    "load_algorithm": "agents.loading",
    "check_algorithm": "experiments.checking",
    "RidgeRegression": "agents.python.borrowed",
    "greedy_actions": "agents.python.borrowed",
    "appendix_g_radius": "parts.radii",
    "anytime_radius": "parts.radii",
    "OptimisticAlgorithm": "agents.lsvi_ucb",
    "kernel": "lanes",
    "make_job": "execution.jobs",
    "sweep_jobs": "cli.sweep",
    "simulate": "execution.in_memory",
    "run_jobs": "execution.runner",
    "run_analysis": "analysis.analysis",
    "diagnose": "experiments.diagnostics.replay",
    "diagnostics_table": "results.diagnostics",
    "tune": "experiments.comparison.tuning",
    "compare_algorithms": "experiments.comparison.contest",
    "comparison_table": "experiments.comparison.report",
    "paired_differences": "experiments.comparison.report",
    "write_report": "experiments.comparison.report",
    "RunFolder": "results.folder",
    "load_runs": "results.selection",
    "summary_table": "results.tables",
    "plot_regret": "figures.regret",
    "plot_panels": "figures.regret",
    "plot_sweep": "figures.sweep",
    "plot_selection": "figures.diagnostics",
    "plot_eigenvalues": "figures.diagnostics",
    "plot_last_regret": "figures.diagnostics",
    "save_figure": "figures.style",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'linrl' has no attribute '{name}'")
    return getattr(importlib.import_module(f"linrl.{_HOMES[name]}"), name)
