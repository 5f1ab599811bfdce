import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from linrl import MDP, load_algorithm, make_job, simulate
from linrl.engine.block import Block
from tests.baseline_oracles import assert_greedy, ucbvi_q
from tests.problems import job_on, known_rewards, random_arrays, record


@given(
    seed=st.integers(0, 10**6),
    sizes=st.tuples(st.integers(1, 5), st.integers(1, 3), st.integers(1, 4)),
    bonus=st.sampled_from(["hoeffding", "bernstein"]),
    known=st.booleans(),
    monotone=st.booleans(),
    c_beta=st.sampled_from([0.001, 0.005, 0.0]),
)
def test_values_and_actions_match_the_literal_algorithm(seed, sizes, bonus, known, monotone, c_beta):
    transitions, rewards, start = random_arrays(np.random.default_rng(seed), *sizes)
    algorithm = load_algorithm(
        "ucbvi", bonus=bonus, constants="paper", rewards="known" if known else "estimated", monotone=monotone
    )
    job = job_on(MDP(transitions, rewards, start, noise="bernoulli"), algorithm, None, c_beta)
    episodes, block = record(job, lane=3), Block(job, range(8))
    q = cap = np.full(rewards.shape, float(len(rewards)))
    for k, episode in enumerate(episodes):
        q = ucbvi_q(
            episodes[:k], q if monotone else cap, known_rewards(job) if known else None, c_beta, bonus, 40
        )
        assert_greedy(episode.policy, q)
        block.advance(1)
        np.testing.assert_allclose(
            np.minimum(block.agent.q.array[..., 3].reshape(q.shape), cap), q, atol=1e-7
        )


def test_folded_constants_divide_the_bonus_by_seven_root_l():
    root = np.sqrt(np.log(5 * (2 * 2) * 2 * (300 * 2) / 0.05))
    paper = make_job(algo=load_algorithm("ucbvi", constants="paper"), c_beta=0.2 / (7 * root), episodes=300)
    regret = simulate(make_job(algo="ucbvi", c_beta=0.2, episodes=300), 8)
    assert regret.any()
    assert (regret == simulate(paper, 8)).all()
