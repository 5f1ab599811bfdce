import pickle
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linrl import MDP, Representation, load_algorithm, load_environment, make_job, one_hot, simulate
from linrl.agents.eleanor.ball_program import METHODS, solve_conic
from linrl.engine.block import Block
from tests.agents.eleanor_oracle import LiteralProgram
from tests.problems import Episode, job_on, random_features, random_mdp


class Solved(NamedTuple):
    program: LiteralProgram
    xi: list
    policy: np.ndarray
    method: str

    def checked_value(self):
        """The objective at the agent's ξ, which must be feasible and have the agent's policy as greedy."""
        program = self.program
        for xi, design, radius in zip(self.xi, program.designs, program.radii, strict=True):
            assert np.sqrt(xi @ design @ xi) <= radius * (1 + 1e-7)
        q = program.q([xi[:, None] for xi in self.xi])[..., 0]
        chosen = np.take_along_axis(q, self.policy[..., None], axis=2)[..., 0]
        np.testing.assert_allclose(chosen, q.max(axis=2), rtol=0, atol=2e-7)
        return q[0, program.start].max()


def solutions(job, lanes=(0,), only=None):
    """Each episode of those lanes, or the episodes that took the method `only`."""
    block, histories = Block(job, range(8)), {lane: [] for lane in lanes}
    features = [job.representations[0].dense(h) for h in range(job.problem.horizon)]
    agent, algorithm = block.agent, job.algorithm
    tally = agent.solver.tally.array if algorithm.solver == "exact" else np.zeros((1, 8))
    for _ in range(job.episodes):
        before = tally.copy()
        block.advance(1)
        for lane, history in histories.items():
            tables = [agent.policy.table, *block.world.trajectory]
            episode = Episode(*(table.array[..., lane].copy() for table in tables), 0.0)
            method = METHODS[(tally - before)[:, lane].argmax()]
            if only in (None, method):
                settings = job.c_beta, algorithm.regularization, algorithm.delta
                program = LiteralProgram(features, history, episode.states[0], *settings)
                xi = [table.array[:, lane].copy() for table in agent.program.perturbations.parts]
                yield Solved(program, xi, episode.policy, method)
            history.append(episode)


def signed_job(seed, sizes, c_beta=0.2, episodes=20, regularization=1, **settings):
    """Features of both signs make negative transition weights common."""
    rng = np.random.default_rng(seed)
    mdp = random_mdp(rng, *sizes)
    features = random_features(rng, mdp, largest_dim=3)
    algorithm = load_algorithm("eleanor", regularization=regularization, **settings)
    return job_on(mdp, algorithm, features, c_beta, episodes)


@given(
    seed=st.integers(0, 10**6),
    sizes=st.sampled_from([(2, 2, 2), (3, 2, 2), (2, 3, 2), (2, 2, 3), (3, 4, 1), (4, 1, 3)]),
    c_beta=st.sampled_from([0.0, 0.02, 0.2]),
    regularization=st.sampled_from([1.0, 0.1]),
)
def test_the_exact_solver_matches_brute_force(seed, sizes, c_beta, regularization):
    job = signed_job(seed, sizes, c_beta, regularization=regularization, delta=0.1)
    for k, solved in enumerate(solutions(job, [seed % 8])):
        value = solved.checked_value()
        if k in (1, 7, 19):
            assert value == pytest.approx(solved.program.optimum(), abs=1e-6)


@pytest.mark.parametrize("method", ["multipliers", "convex_solver"])
@pytest.mark.parametrize("sizes", [(3, 2, 2), (2, 2, 3), (2, 2, 4)])
def test_it_matches_brute_force_where_the_closed_form_is_wrong(method, sizes):
    jobs = (signed_job(seed, sizes) for seed in range(200))
    wrong = 0
    for job in jobs:
        for solved in list(solutions(job, range(8), method))[-2:]:
            value = solved.checked_value()
            assert value == pytest.approx(solved.program.optimum(), abs=1e-6)
            wrong += solved.program.closed_form() > value + 1e-3
        if wrong >= 4:
            break
    assert wrong >= 4


def test_it_matches_a_grid_on_the_example():
    # No policy is enumerated here: ξ₂ runs over its disc, and ξ₁ is then that of a bandit.
    angles, lengths = np.meshgrid(np.linspace(0, 2 * np.pi, 4000), [0, 0.5, 0.9, 1])
    disc = np.array([lengths * np.cos(angles), lengths * np.sin(angles)]).reshape(2, -1)
    hard = list(solutions(make_job(algo="eleanor", reps="phi2", episodes=300), range(8), "multipliers"))
    excess = []
    for solved in hard[:: len(hard) // 12]:
        program, value = solved.program, solved.checked_value()
        phi = program.features[0][program.start]
        widths = np.sqrt(np.diag(phi @ np.linalg.solve(program.designs[0], phi.T)))
        q = program.q(program.perturbations(np.vstack([0 * disc, disc])))[0, program.start]
        assert -1e-9 < value - (q + program.radii[0] * widths[:, None]).max() < 1e-4
        excess.append(program.closed_form() - value)
    assert max(excess) > 1e-3


def test_the_convex_solver_on_a_half_disc():
    edges, slopes = np.array([0, 2]), np.array([[1.0, 1.0], [-1.0, 0.0]])
    np.testing.assert_allclose(solve_conic(np.array([0, 0.6]), slopes, edges), [0.6, 0.8], atol=1e-8)
    assert len(solve_conic(np.array([0, -1.1]), slopes, edges)) == 0


def test_the_convex_solver_on_a_thin_wedge():
    # A small λ gives such programs. The wedge's tip is at x₄ = 4.84e-6 / 6e-5.
    slopes = np.zeros((4, 6))
    slopes[0, [0, 3]], slopes[1, 2:4], slopes[2, 2:4], slopes[3, 4:] = (
        1,
        [-1, -1.5e-5],
        [1, -4.5e-5],
        [-1, -2e-5],
    )
    point = solve_conic(np.array([0, 1.21e-6, 3.63e-6, 0]), slopes, np.array([0, 2, 4, 6]))
    np.testing.assert_allclose(point[[0, 3]], [1, 4.84 / 60], atol=1e-6)


@pytest.mark.parametrize("solver", ["exact", "approximate"])
def test_a_stage_that_does_not_affect_the_objective_is_not_perturbed(solver):
    # Features of 0 at the third stage cut the fourth off from the start.
    for seed in range(12):
        rng = np.random.default_rng(seed)
        stages = list(rng.normal(size=(4, 3, 2, 1)) * np.reshape([1, 1, 0, 1], (4, 1, 1, 1)))
        algorithm = load_algorithm("eleanor", solver=solver, regularization=1)
        job = job_on(random_mdp(rng, 3, 2, 4), algorithm, Representation("x", stages), 0.2, 10)
        for k, solved in enumerate(solutions(job, range(0, 8, 2))):
            assert solved.xi[0].any()
            assert not np.any(solved.xi[1 if k < 4 else 2 :])


def test_the_convex_solver_leaves_no_needless_perturbation():
    # In one dimension the optimum is often inside a ball, where an interior-point method picks a centre.
    checked = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        features = Representation("x", rng.normal(size=(4, 2, 2, 1)))
        job = job_on(random_mdp(rng, 2, 2, 4), load_algorithm("eleanor", regularization=1), features, 0.2, 10)
        for solved in solutions(job, range(8), "convex_solver"):
            value = solved.checked_value()
            for h in np.flatnonzero(solved.xi):
                without = [xi[:, None] * (stage != h) for stage, xi in enumerate(solved.xi)]
                assert solved.program.q(without)[0, solved.program.start].max() < value - 1e-11
                checked += 1
    assert checked > 100


@pytest.mark.parametrize("solver", ["exact", "approximate"])
def test_ties_are_broken_at_random(solver):
    mdp = MDP(np.ones((1, 3, 1)), [[0, 0.25, 1]], [1], horizon=1)
    job = job_on(mdp, load_algorithm("eleanor", solver=solver), "one_hot", episodes=1)
    values, counts = np.unique(simulate(job, 600), return_counts=True)
    assert values.tolist() == [0, 0.75, 1]
    assert (np.abs(counts - 200) < 4 * np.sqrt(600 * 2 / 9)).all()


@pytest.mark.parametrize("solver", ["exact", "approximate"])
def test_a_seed_does_not_depend_on_its_block_or_on_a_pause(solver):
    job = signed_job(3, (3, 2, 3), episodes=60, solver=solver)
    whole = Block(job, range(8))
    expected = whole.advance(60)["regret"]
    assert solver == "approximate" or whole.agent.solver.tally.array.sum(axis=1).all()
    paused, resumed = Block(job, [6, 2, 11]), Block(job, [6, 2, 11])
    first = paused.advance(25)["regret"]
    resumed.restore(25, paused.state())
    resumed.agent = pickle.loads(pickle.dumps(resumed.agent))
    np.testing.assert_array_equal(np.hstack([first, resumed.advance(35)["regret"]])[:2], expected[[6, 2]])


@given(seed=st.integers(0, 10**6), sizes=st.tuples(st.integers(1, 6), st.integers(1, 4), st.integers(1, 4)))
def test_the_approximate_solver_is_feasible_and_exact_in_a_bandit(seed, sizes):
    for solved in solutions(signed_job(seed, sizes, solver="approximate"), [seed % 8]):
        value = solved.checked_value()
        if sizes[1] == 1 or sizes[2] == 1:
            assert value == pytest.approx(solved.program.closed_form())


def test_the_approximate_solver_treats_one_hot_features_as_their_array():
    mdp = random_mdp(np.random.default_rng(0), 4, 3, 3)
    dense = Representation("dense", one_hot(mdp).dense(0), 3)
    algorithm = load_algorithm("eleanor", solver="approximate")
    regrets = [simulate(job_on(mdp, algorithm, rep, 0.05, 300), 8) for rep in (one_hot(mdp), dense)]
    np.testing.assert_array_equal(*regrets)


def test_large_problems_are_refused_and_the_heuristic_is_labelled(cli):
    large = ["algo=eleanor", "env=simplex", "seeds=2", "episodes=20"]
    assert cli("run", *large).is_refusal("20,000 policies", "4^81", "algo.solver=approximate")
    wide = cli("run", *large, "env.horizon=1", "env.states=500", "reps=one_hot")
    assert wide.is_refusal("feature entries", "algo.solver=approximate")
    approximate = cli("run", *large, "algo.solver=approximate")
    assert "ELEANOR (approximate)" in approximate.out
    assert "heuristic" in approximate.out
    exact = cli("run", "algo=eleanor", "reps=phi4", "seeds=2", "episodes=20")
    assert "approximate" not in exact.out
    assert "convex solver 0.00%" in exact.out


def test_the_largest_problems_allowed_run():
    environment = load_environment("simplex", states=13, actions=2, horizon=2)
    for solved in solutions(make_job(environment, "eleanor", episodes=10)):
        assert np.isfinite(solved.checked_value())
