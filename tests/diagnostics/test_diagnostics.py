import itertools
from pathlib import Path

import numpy as np
import pytest

import linrl
from linrl import MDP, InputError, RunFolder, diagnose, diagnostics_table, evaluate, make_job, one_hot
from linrl.experiments.diagnostics.reference import Reference
from linrl.mdp.occupancy import occupancy, optimal_play
from tests.problems import job_on, random_arrays, random_features, record


def literal_plan(job, history):
    """Upper bounds [H, N, S, A], bonuses likewise, and V [H, S], from the raw past."""
    mdp, episode, values = job.environment.mdp, len(history) + 1, np.zeros(job.environment.mdp.states)
    radius, known, found = job.algorithm.make_radius(job.problem), job.algorithm.knows_rewards, []
    for h in reversed(range(mdp.horizon)):
        uppers, bonuses = [], []
        for j, rep in enumerate(job.representations):
            phi = rep.dense(h)
            inverse, moment = np.linalg.inv(design(phi, history, h)), np.zeros(phi.shape[2])
            for past in history:
                later = values[past.states[h + 1]] if h + 1 < mdp.horizon else 0
                moment += phi[past.states[h], past.actions[h]] * (later + past.rewards[h] * (not known))
            beta = radius.scale[h, j] * np.sqrt(radius.log_term[h, j] + np.log(episode) * radius.grows)
            bonuses.append(beta * np.sqrt(np.einsum("sai,ij,saj->sa", phi, inverse, phi)))
            uppers.append(phi @ inverse @ moment + bonuses[-1] + (job.problem.rewards[h] if known else 0))
        values = np.minimum(np.min(uppers, axis=0).max(axis=1), mdp.horizon)
        found.insert(0, (uppers, bonuses, values))
    return map(np.array, zip(*found, strict=True))


def design(phi, history, h):
    rows = np.reshape([phi[past.states[h], past.actions[h]] for past in history], (-1, phi.shape[2]))
    return np.eye(phi.shape[2]) + rows.T @ rows


def lemma7(mdp, phi, matrix, h):
    """Over every policy that differs from the optimal one in one state."""
    optimal, largest = optimal_play(mdp).actions.astype(float), 0
    for stage, state, action in itertools.product(*map(range, optimal.shape)):
        policy = optimal.copy()
        policy[stage, state] = np.eye(mdp.actions)[action]
        gap = mdp.start @ (evaluate(mdp, optimal) - evaluate(mdp, policy))[0]
        if gap > 1e-12:
            shift = np.tensordot((occupancy(mdp, policy) - occupancy(mdp, optimal))[h], phi)
            largest = max(largest, shift @ np.linalg.solve(matrix, shift) / gap**2)
    return largest


@pytest.mark.parametrize(
    ("algo", "seeds"),
    [
        ({"name": "lsvi_leader", "radius": "anytime"}, [4, 7]),
        ({"name": "lsvi_leader"}, [7]),
        ({"name": "relex"}, [4, 7]),
    ],
)
def test_the_tables_agree_with_a_literal_computation(algo, seeds, tmp_path):
    rng = np.random.default_rng(3)
    transitions, rewards, _ = random_arrays(rng, 3, 2, 3)
    mdp = MDP(transitions, 4 * rewards, [0.5, 0.5, 0], reward_range=[0, 4])
    seen = MDP(transitions, rewards, mdp.start)
    dense = random_features(rng, mdp)
    reps = [dense, one_hot(mdp), linrl.Representation("copy", dense.stages)]
    job = job_on(mdp, algo | {"regularization": 1.0}, reps, 0.03, 30)
    play, truth = optimal_play(seen), linrl.solve(seen)
    folder, history = diagnose(job, seeds, tmp_path, 1), record(job, [4, 7], lane=1)
    tables = {
        name: diagnostics_table(folder, name, [7])
        for name in ("selection", "bounds", "optimism", "eigenvalues")
    }
    assert tables["bounds"]["violations"].any() and tables["optimism"]["violations"].any()
    for episode in (1, 10, 30):
        uppers, bonuses, values = literal_plan(job, history[: episode - 1])
        for h in range(mdp.horizon):
            rows = {
                name: each[(each.episode == episode) & (each.stage == h + 1)] for name, each in tables.items()
            }
            reachable = play.reachable[h]
            attains = np.isclose(uppers[h], uppers[h].min(axis=0), rtol=1e-10, atol=1e-10) & reachable
            assert (
                sorted(rows["selection"][["candidate", "state", "action"]].to_numpy().tolist())
                == np.argwhere(attains).tolist()
            )
            below = (values[h] < truth.values[h] - 1e-9)[reachable[:, 0]]
            assert rows["optimism"]["violations"].item() == below.sum()
            for j, rep in enumerate(reps):
                phi, found = rep.dense(h), rows["bounds"].iloc[j]
                matrix = design(phi, history[:episode], h)
                shortfall = (truth.values[h][:, None] - truth.gaps[h] - uppers[h, j])[reachable].clip(0)
                expected = {
                    "selected_share": attains[j][reachable].mean(),
                    "minimum_share": attains[j][reachable].mean(),
                    "bonus_optimal": np.sum(play.occupancy[h] * bonuses[h, j]),
                    "bonus_mean": bonuses[h, j][reachable].mean(),
                    "bonus_max": bonuses[h, j][reachable].max(),
                    "violations": np.sum(shortfall > 1e-9),
                    "shortfall": shortfall.max(),
                    "lemma7": np.log(episode) * lemma7(seen, phi, matrix, h),
                }
                assert found[list(expected)].to_dict() == pytest.approx(expected, rel=1e-10, abs=1e-9)
                span = np.linalg.svd(phi[reachable])[2][: np.linalg.matrix_rank(phi[reachable])].T
                second_moment = np.einsum("sa,sai,saj->ij", play.occupancy[h], phi, phi)
                found = rows["eigenvalues"][rows["eigenvalues"].representation == rep.name]
                for column, square in (("eigenvalue", matrix), ("slope", second_moment)):
                    assert found[column].tolist() == pytest.approx(np.linalg.eigvalsh(span.T @ square @ span))


def test_asking_later_adds_tables_and_figures_and_alters_no_curve(cli):
    words = ("run", "reps=[phi2,phi4]", "seeds=2", "episodes=20000", "n_jobs=1")
    cli(*words)
    (path,) = Path("outputs/two_stage").iterdir()
    folder, before = RunFolder(path), (path / "seed_1.csv").stat().st_mtime_ns
    with pytest.raises(InputError, match="diagnostics=true"):
        linrl.plot_selection(folder)
    outcome = cli(*words, "diagnostics=true")
    assert outcome.code == 0 and "0 seeds to run" in outcome.out
    assert (path / "seed_1.csv").stat().st_mtime_ns == before
    assert {each.stem for each in (path / "figures").glob("*.pdf")} == {
        "selection",
        "eigenvalues",
        "last_regret",
    }
    last = diagnostics_table(folder, "selection").query("episode == 20000")
    assert set(last.query("stage == 1").representation) == {"phi2"}
    # The one pair at which phi2's bonus stays large.
    assert set(last.query("stage == 2 and state == 1 and action == 0").representation) == {"phi4"}


def test_a_replay_that_differs_from_the_stored_curve_is_refused(tmp_path, monkeypatch):
    job = make_job(episodes=50)
    (folder,) = linrl.run_jobs([job], 2, tmp_path, 1)
    monkeypatch.setattr("linrl.engine.block.ENVIRONMENT_STREAM", 2)
    with pytest.raises(InputError, match=r"seed_0\.csv"):
        diagnose(job, 2, tmp_path, 1)
    assert not (folder.path / "diagnostics/bounds/seed_0.csv").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["algo=uniform", "diagnostics=true"], "optimistic core"), (["diagnostics=often"], "a valid boolean")],
)
def test_a_request_that_cannot_be_met_is_refused_before_the_run(cli, words, cause):
    assert cli("run", *words).is_refusal(cause) and not Path("outputs").exists()


@pytest.mark.parametrize(("states", "actions", "episodes"), [(30, 3, 20), (1, 1, 1)])
def test_many_pairs_or_none_to_choose_from_can_be_drawn(states, actions, episodes, tmp_path):
    environment = linrl.load_environment("simplex", states=states, actions=actions, horizon=6)
    folder = diagnose(make_job(environment, reps=["phi", "one_hot"], episodes=episodes), 2, tmp_path, 1)
    cells = linrl.plot_selection(folder).axes[0].collections[0].get_array()
    assert cells.shape[0] == 6 and 0 <= cells.min() <= cells.max() <= 1
    assert len(linrl.plot_eigenvalues(folder).axes) == 4
    (line,) = linrl.plot_last_regret(linrl.load_runs(folder)).lines
    assert line.get_ydata()[-1] == 1


def test_large_problems_record_a_bounded_number_of_rows():
    environment = linrl.load_environment("simplex", states=1000)
    reference = Reference(environment.mdp, [one_hot(environment.mdp)], make_job(environment).reward_scale)
    assert sum(map(len, reference.mapped)) == 2000
    (geometry,) = reference.geometry[0]
    assert len(geometry.orders) <= 17 and geometry.slopes[geometry.orders == 3000] == pytest.approx([1e-3])


def test_features_that_are_all_zero_have_no_eigenvalue_to_draw(tmp_path):
    job = make_job(reps=linrl.Representation("zero", np.zeros((2, 2, 2, 2))), episodes=5)
    folder = diagnose(job, 2, tmp_path, 1)
    assert diagnostics_table(folder, "eigenvalues").empty and not linrl.plot_eigenvalues(folder).axes[0].lines
