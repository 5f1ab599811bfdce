import json
import shutil
from pathlib import Path

import cloudpickle
import numpy as np
import pandas as pd
import pytest

from linrl import InputError, OptimisticAlgorithm, load_algorithm, make_job, simulate
from linrl.engine.block import Block
from tests import oracle
from tests.own_files import EXAMPLES, learner, python, write
from tests.problems import job_on, random_features, random_mdp, record

SMALL = ("episodes=5", "seeds=2", "n_jobs=1")

pytestmark = pytest.mark.usefixtures("cli")


def regret_of(algo, seeds=2, episodes=20, **options):
    return simulate(make_job(algo=algo, episodes=episodes, **options), seeds, n_jobs=1)


def folders():
    return sorted(Path("outputs").glob("*/*/run.json"))


def test_actions_and_probabilities_get_their_exact_regret():
    # Always the first action: the gaps are 0 at state 0 and 3/32 + (1/2)(1/8) at state 1.
    first = regret_of(learner("first.py"))
    assert set(first.ravel()) == {0, 5 / 32}
    for name, plan in {
        "floats": "return np.zeros((2, 2))",
        "lists": "return [[0, 0], [0, 0]]",
        "flags": "return np.broadcast_to([True, False], (2, 2, 2))",
    }.items():
        np.testing.assert_array_equal(regret_of(learner(f"{name}.py", plan)), first)
    uniform = regret_of(learner("even.py", "return np.full((2, 2, 2), 0.5, np.float32)"))
    np.testing.assert_allclose(uniform, regret_of("uniform"), atol=1e-15)


def test_a_policy_edited_in_place_is_read_again():
    path = learner(plan="self.p[...] = episode > 1; return self.p", init="self.p = np.zeros((2, 2), int)")
    block = Block(make_job(algo=path), [0, 1])
    for action in (0, 1):
        block.advance(1)
        assert (block.world.trajectory.actions.array[:, :2] == action).all()


def test_each_real_seed_has_one_learner_and_its_own_generator():
    path = learner(plan="return self.rng.integers(2, size=(2, 2))")
    assert len(Block(make_job(algo=path), [5, 6, 7]).agent.learners) == 3
    assert Block(make_job(algo=path), [5, 6], dry=True).agent.learners == []
    few, many = regret_of(path, [9, 3]), regret_of(path, 10)
    np.testing.assert_array_equal(few, many[[9, 3]])
    assert len({row.tobytes() for row in many}) == 10


def test_a_learner_sees_its_own_trajectory_and_no_model():
    block = Block(make_job(algo=learner(plan="return self.rng.integers(2, size=(2, 2))")), [0, 1, 2])
    block.advance(3)
    for lane, each in enumerate(block.agent.learners):
        np.testing.assert_array_equal(each.last, [table.array[:, lane] for table in block.world.trajectory])
        assert each.problem.rewards is None
    granted = Block(make_job(algo=learner("granted.py", body="knows_rewards = True")), [0, 1])
    assert granted.agent.learners[0].problem.rewards[1, 1, 1] == 5 / 8
    assert b"StageTransitions" not in cloudpickle.dumps(granted.agent)


def test_a_learner_cannot_change_the_features_of_other_seeds():
    with pytest.raises(InputError, match="read-only"):
        regret_of(learner(init="problem.representations[0].dense(0)[...] *= 2"))


def test_settings_are_swept_recorded_and_checked(cli):
    learner(settings="step=1, mode='a', *, deep: bool = False, cap: float = None")
    assert cli("run", "-m", "algo=mine.py", "algo.step=0.5,2", "algo.mode=7", *SMALL).code == 0
    recorded = sorted((json.loads(path.read_text())["config"]["algo"] for path in folders()), key=str)
    assert recorded == [
        {"name": "mine", "step": step, "mode": "7", "deep": False, "cap": None} for step in (0.5, 2)
    ]
    assert cli("run", "algo=mine.py", "algo.stpe=1").is_refusal("algo.stpe", "algo.step")
    assert cli("run", "algo=mine.py", "algo.step=fast").is_refusal("algo.step", "fast")
    given = Block(make_job(algo=load_algorithm("mine.py", cap=3)), [0, 1]).agent.learners[0].given
    assert (given["step"], given["cap"]) == (1, 3.0)


def test_infinity_and_numpy_values_serve_as_settings(cli):
    learner(settings="cap=np.inf, shares=np.ones(2), sizes=(1, 2)")
    assert cli("run", "-m", "algo=mine.py", "algo.cap=inf,-inf", *SMALL).code == 0
    recorded = [json.loads(path.read_text())["config"]["algo"] for path in folders()]
    assert sorted(each["cap"] for each in recorded) == ["-inf", "inf"]
    assert (recorded[0]["shares"], recorded[0]["sizes"]) == ([1, 1], [1, 2])


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"settings": "step"}, ["algo.step must be given"]),
        ({"settings": "label=1"}, ["setting called label"]),
        ({"settings": "rule=np.min"}, ["algo.rule", "number, string"]),
        ({"body": "takes = 'two'"}, ["Mine.takes", "many"]),
        ({"body": "def learn(self, trajectory): pass"}, ["learn(self, states, actions, rewards)"]),
        ({"body": "def __init__(self): pass"}, ["__init__(self, problem, rng"]),
        ({"top": "class Other: plan = None"}, ["several (Other, Mine)", "mine.py:Other"]),
        ({"plan": "pass"}, ["Mine.plan (seed 0, episode 1)", "returned None"]),
        ({"plan": "return np.zeros(2, int)"}, ["shape [2]", "[H,S] = [2, 2]", "[H,S,A] = [2, 2, 2]"]),
        ({"plan": "return [[0, 1], [2, 0]]"}, ["policy[1, 0] is 2", "0 to 1"]),
        ({"plan": "return [[0, -1], [0, 0]]"}, ["policy[0, 1] is -1"]),
        ({"plan": "return [[0, 0.5], [0, 0]]"}, ["policy[0, 1] is 0.5"]),
        ({"plan": "return [[0, 0], [0]]"}, ["not an array"]),
        ({"plan": "return np.full((2, 2, 2), 0.4)"}, ["policy[0, 0] sums to 0.8"]),
        ({"plan": "return np.full((2, 2, 2), np.nan)"}, ["policy[0, 0, 0] is nan"]),
        ({"plan": "return np.full((2, 2, 2), [2, -1])"}, ["policy[0, 0, 1] is -1"]),
        ({"body": "def record(self): return {'regret': 0}"}, ["Mine.record", "'regret'"]),
        ({"body": "def record(self): return {'w': np.ones(2)}"}, ["column w", "one number"]),
        ({"body": "def record(self): return {f'x{self.rng.integers(99)}': 0}"}, ["columns were"]),
    ],
)
def test_faults_are_named(cli, parts, words):
    learner(**parts)
    outcome = cli("check", "algo=mine.py")
    assert outcome.code == 1
    assert all(word in outcome.err.splitlines()[-1] for word in words), outcome.err
    assert "Traceback" not in outcome.err


def test_wrong_references_are_named(cli):
    learner()
    write("empty.py", "")
    assert cli("run", "algo=missing.py").is_refusal("missing.py", "no such file")
    assert cli("run", "algo=no.module").is_refusal("no module no.module")
    assert cli("run", "algo=mine.py:Yours").is_refusal("Yours", "Mine")
    assert cli("run", "algo=mine.py:np").is_refusal("mine.py:np is not a class")
    assert cli("run", "algo=empty.py").is_refusal("defines none")


@pytest.mark.parametrize(
    ("parts", "line", "message"),
    [
        (
            {"plan": "return np.zeros((2, 2), int) + 0 // (3 - episode)"},
            8,
            "episode 3) raised ZeroDivisionError",
        ),
        ({"init": "open('absent')"}, 6, "Mine.__init__ (seed 0) raised FileNotFoundError"),
        ({"plan": "raise SystemExit(0)"}, 8, "raised SystemExit"),
        ({"top": "import absent"}, 2, "loading mine.py raised ModuleNotFoundError"),
        ({"top": "def ("}, 2, "loading mine.py raised SyntaxError"),
    ],
)
def test_exceptions_show_the_users_traceback_alone(cli, parts, line, message):
    path = learner(**parts).resolve()
    outcome = cli("run", "algo=mine.py", *SMALL)
    assert outcome.code == 1
    assert [each.split(",")[:2] for each in outcome.err.splitlines() if each.startswith("  File")] == [
        [f'  File "{path}"', f" line {line}"]
    ]
    assert message in outcome.err.splitlines()[-1]


def test_own_columns_line_up_with_episodes_and_seeds(cli):
    learner(
        plan="self.at = episode; return np.zeros((2, 2), int)",
        body="def record(self): return {'twice': 2 * self.at, 'start': self.last[0][0]}",
    )
    assert cli("run", "algo=mine.py", "episodes=30", "seeds=3", "n_jobs=1").code == 0
    for seed in range(3):
        frame = pd.read_csv(folders()[0].with_name(f"seed_{seed}.csv"))
        assert list(frame.twice) == list(range(2, 62, 2))
        assert list(frame.regret) == list(frame.start * 5 / 32)


def test_an_edit_makes_a_new_run_and_no_edit_reuses_the_old(cli):
    learner("my algos/ré.py", "import lib.deep as deep; return np.full((2, 2), deep.action())")
    write("my algos/lib/deep.py", "from .leaf import action")
    totals = []
    for action in (0, 1):  # Of one size and within a second, which fools Python's own bytecode cache.
        write("my algos/lib/leaf.py", f"def action(): return {action}")
        assert "2 seeds to run" in cli("run", "algo=my algos/ré.py", *SMALL).out
        write("my algos/unrelated.py", f"x = {action}")
        assert "0 seeds to run" in cli("run", "algo=my algos/ré.py", *SMALL).out
        totals.append(regret_of("my algos/ré.py").sum())
    assert len(folders()) == 2
    assert totals[0] != totals[1]
    shutil.move("my algos", "moved")
    assert "0 seeds to run" in cli("run", "algo=moved/ré.py", *SMALL).out


def test_an_edit_to_data_that_it_reads_makes_a_new_run(cli):
    learner(settings="table='a.txt'")
    for text in "01":
        write("a.txt", text)
        assert "2 seeds to run" in cli("run", "algo=mine.py", *SMALL).out


@pytest.mark.parametrize(
    ("parts", "name"),
    [
        ({"top": "Q = np.zeros((2, 2), int)", "plan": "Q[0, 0] = 1; return Q"}, "Q"),
        ({"body": "seen = set()", "init": "self.seen.add(1)"}, "Mine.seen"),
        ({"init": "global last; last = 1"}, "last"),
    ],
)
def test_state_that_seeds_would_share_stops_the_run(cli, parts, name):
    learner(**parts)
    assert f"changes {name}, which all seeds share" in cli("run", "algo=mine.py", *SMALL).err
    assert not list(Path("outputs").rglob("seed_*.csv"))


def test_modules_and_classes_are_named_in_every_way():
    learner("lab/algos/mine.py", "return np.full((2, 2), ACTION)", top="from ..shared import ACTION")
    write("lab/shared.py", "ACTION = 0")
    write("lab/__init__.py", "")
    write("lab/algos/__init__.py", "")
    ways = ["lab.algos.mine", "lab.algos.mine:Mine", "lab/algos/mine.py", "lab/algos/mine.py:Mine"]
    assert len({(each.name, each.code_digest()) for each in map(load_algorithm, ways)}) == 1
    assert set(regret_of(ways[0]).ravel()) == {0, 5 / 32}
    write("two.py", "from lab.algos.mine import Mine\nclass A(Mine): pass\nclass B(Mine): pass")
    assert load_algorithm("two:A").code_digest() != load_algorithm("two:B").code_digest()
    assert load_algorithm("two:B").label == "B"


def test_a_class_from_a_notebook_runs_and_is_never_taken_for_stored():
    class First:
        def __init__(self, problem, rng): ...
        def learn(self, states, actions, rewards): ...
        def plan(self, episode, start):
            return np.zeros((2, 2), int)

    assert set(regret_of(First).ravel()) == {0, 5 / 32}
    assert load_algorithm(First).code_digest() is None


def test_a_block_goes_on_in_a_process_that_cannot_see_the_files(tmp_path):
    shutil.copytree(EXAMPLES, "mine")
    write("mine/child.py", "import boltzmann\nclass Child(boltzmann.Boltzmann): pass")
    block = Block(make_job(algo=load_algorithm("mine/child.py", temperature=3)), [0, 1])
    block.advance(10)
    parts = [block.agent, load_algorithm("mine/log_radius.py", scale=2), block]
    for index, part in enumerate(parts):
        Path(f"{index}.pickle").write_bytes(cloudpickle.dumps(part))
    shutil.rmtree("mine")
    printed = python(
        """
        import pickle
        agent, compiled, block = (pickle.load(open(f"{index}.pickle", "rb")) for index in range(3))
        print([compiled.scale, {key: each.tolist() for key, each in block.advance(10).items()}])
        """,
        tmp_path,
    )
    assert printed.strip() == str([2.0, {key: each.tolist() for key, each in block.advance(10).items()}])


def test_the_numpy_example_is_lsvi_ucb():
    rng = np.random.default_rng(0)
    mdp = random_mdp(rng, 5, 3, 3)
    reps = [random_features(rng, mdp)]
    # Without ties, the two take the same actions and so see the same episodes.
    own, built_in = (
        simulate(job_on(mdp, algo, reps, 0.02, 200), 2, n_jobs=1)
        for algo in (EXAMPLES / "numpy_ucb.py", "lsvi_ucb")
    )
    assert own.any()
    np.testing.assert_allclose(own, built_in, atol=1e-12)


@pytest.mark.parametrize("example", ["boltzmann.py", "q_learning.py"])
def test_the_examples_learn(example):
    late = regret_of(EXAMPLES / example, episodes=1500)[:, -500:]
    assert late.mean() < regret_of("uniform", episodes=500).mean() / 2


@pytest.mark.parametrize("example", ["log_radius.py", "narrowest_rule.py"])
def test_a_new_radius_or_rule_runs_compiled_and_as_written(example):
    rng = np.random.default_rng(1)
    mdp = random_mdp(rng, 4, 3, 1)
    reps = [random_features(rng, mdp, name) for name in "ab"]
    job = job_on(mdp, load_algorithm(EXAMPLES / example, regularization=1), reps, 0.05, 30)
    assert job.algorithm.is_compiled
    episodes = record(job)
    for k, episode in enumerate(episodes):

        def radius(dim, k=k):
            is_new = example == "log_radius.py"
            return 0.05 * 4 * np.sqrt(np.log(k + 2)) if is_new else oracle.appendix_g(0.05, dim, 1, 2, 30)

        upper, plain = (
            np.array([oracle.lsvi_leader_q([[rep.dense(0)]], episodes[:k], beta, 1.0)[0] for rep in reps])
            for beta in (radius, lambda dim: 0)
        )
        trusted = (upper if example == "log_radius.py" else upper - plain).argmin(axis=0)
        np.testing.assert_array_equal(episode.policy[0], np.choose(trusted, upper).argmax(axis=1))


def test_a_subclass_is_not_passed_off_as_its_parent():
    write("tuned.py", "from linrl.agents.lsvi_ucb import LsviUcb\nclass Tuned(LsviUcb): pass")
    tuned = load_algorithm("tuned.py", radius="anytime")
    assert (tuned.name, tuned.label, tuned.takes, tuned.radius) == ("tuned", "tuned", "one", "anytime")

    class Nameless(OptimisticAlgorithm): ...

    assert load_algorithm(Nameless(delta=0.1)).model_dump()["delta"] == 0.1
    assert make_job(algo=Nameless()).algorithm.label == "Nameless"


def test_yaml_given_as_data_cannot_name_code(cli):
    write("trap.py", "open('ran', 'w')")
    write("by_code.yaml", "code: trap.py")
    write("by_name.yaml", "name: trap.py")
    assert cli("run", "algo=by_code.yaml").is_refusal("by_code.yaml", "cannot name code")
    assert cli("run", "algo=by_name.yaml").is_refusal("unknown algo")
    assert not Path("ran").exists()
