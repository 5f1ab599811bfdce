from pathlib import Path

import pytest

from linrl import load_algorithm, load_environment, make_job, run_jobs
from linrl.execution.extending import FREE_BYTES, is_worth_keeping, starts_alike
from tests.own_files import learner, write


def job(episodes, radius="anytime", c_beta=0.2):
    return make_job("two_stage", load_algorithm("lsvi_ucb", radius=radius), "phi2", c_beta, episodes)


def files(folder):
    return {path.name: path.read_bytes() for path in folder.path.glob("*.csv")}


@pytest.mark.parametrize(("every", "shorter"), [(1, 300), (10, 300), (7, 300), (300, 300)])
def test_an_extended_run_is_the_unbroken_one(tmp_path, every, shorter):
    run_jobs(job(shorter), 3, tmp_path, record_every=every)
    (middle,) = run_jobs(job(500), 5, tmp_path, record_every=every)
    assert middle.record["simulated_episodes"] == 3 * (500 - shorter) + 2 * 500
    (extended,) = run_jobs(job(1000), 5, tmp_path, record_every=every)
    (unbroken,) = run_jobs(job(1000), 5, tmp_path / "fresh", record_every=every)
    assert extended.record["simulated_episodes"] == 5 * 500
    assert files(extended) == files(unbroken)


@pytest.mark.parametrize("obstacle", ["radius", "c_beta", "state", "seed file"])
def test_it_starts_again_where_it_must(tmp_path, obstacle):
    radius = "appendix_g" if obstacle == "radius" else "anytime"
    (short,) = run_jobs(job(300, radius, 0.1 if obstacle == "c_beta" else 0.2), 3, tmp_path)
    states = list(short.path.glob(".final/*"))
    assert len(states) == (obstacle != "radius")
    if damaged := {"state": states, "seed file": [short.seed_path(1)]}.get(obstacle):
        content = bytearray(damaged[0].read_bytes())
        content[len(content) // 2] ^= 1
        damaged[0].write_bytes(content)
    (longer,) = run_jobs(job(600, radius), 3, tmp_path)
    assert longer.record["simulated_episodes"] == 3 * 600
    assert files(longer) == files(run_jobs(job(600, radius), 3, tmp_path / "fresh")[0])


@pytest.mark.parametrize(
    ("name", "settings", "is_anytime"),
    [
        *[(name, {}, True) for name in ("uniform", "greedy", "epsilon_greedy", "psrl", "eleanor")],
        *[(name, {}, False) for name in ("lsvi_leader", "relex", "rlsvi", "ucbvi", "lsvi_ucb_plus_plus")],
        *[(name, {"radius": "anytime"}, True) for name in ("lsvi_leader", "relex", "rare_switch")],
        ("lsvi_ucb", {"radius": "adaptive"}, True),
        ("robust_leader", {}, True),
    ],
)
def test_which_algorithms_ignore_k(name, settings, is_anytime):
    built = make_job(algo=load_algorithm(name, **settings), episodes=100)
    assert starts_alike(built, 200, [0, 1]) == is_anytime


@pytest.mark.parametrize(
    "algo",
    [
        *["uniform", "greedy", "epsilon_greedy", "robust_leader"],
        *[{"name": name, "radius": "anytime"} for name in ("lsvi_ucb", "relex", "rare_switch")],
    ],
)
def test_chosen_values_do_not_keep_a_run_from_being_extended(algo):
    # It has enough pairs for the greedy learners to refit only those that change.
    river = load_environment("river_swim", states=250, horizon=3)
    short, long = (make_job(river, algo, "one_hot", episodes=episodes) for episodes in (20, 10**5))
    assert short.config | {"episodes": 10**5} == long.config
    assert starts_alike(long, 20, [0])


def test_a_users_k_is_seen_in_state_and_a_numpy_learner_is_never_trusted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = """
        from typing import Any, NamedTuple
        from linrl import OptimisticAlgorithm
        class Radius(NamedTuple):
            table: Any
        class Mine(OptimisticAlgorithm):
            uses_k: bool = True
            def make_radius(self, problem):
                return None
            def make_rule(self, problem, arena):
                return Radius(arena.filled([1 + 1e-15 * self.uses_k * problem.episodes]))
    """
    for uses_k in (True, False):
        algorithm = load_algorithm(write("compiled.py", code), uses_k=uses_k)
        assert starts_alike(make_job(algo=algorithm, episodes=100), 200, [0]) != uses_k
    assert not starts_alike(make_job(algo=learner(), episodes=100), 200, [0])


def test_the_command_says_that_it_extends(cli):
    words = ["algo=lsvi_ucb", "algo.radius=anytime", "seeds=2"]
    assert "Extending" not in cli("run", *words, "episodes=50").out
    assert "Extending 2 seeds from their run of 50 episodes." in cli("run", *words, "episodes=80").out
    assert len(list(Path("outputs").rglob("run.json"))) == 2


def test_a_large_state_is_kept_only_if_it_spares_time():
    assert not is_worth_keeping(100 * FREE_BYTES, seconds=1, blocks=1)
    assert is_worth_keeping(100 * FREE_BYTES, seconds=100, blocks=1)
    assert not is_worth_keeping(100 * FREE_BYTES, seconds=100, blocks=100)
