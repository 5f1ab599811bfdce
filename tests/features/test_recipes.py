import numpy as np
import pytest
from omegaconf import OmegaConf

from linrl import load_environment, load_representation, make_job, simulate, sweep_jobs
from linrl.base.arrays import digest
from linrl.features import transforms


def test_nested_recipes_on_the_command_line_build_phi3():
    (job,) = sweep_jobs(["reps=[phi3,{split:{derank:phi1},stages:[1]},{pad:phi1,extra:1,name:wide}]"])
    named, inline, wide = job.representations
    assert digest(inline.stages) == digest(named.stages)
    assert (inline.name, wide.name, wide.dims) == ("phi1.derank.split@1", "wide", (3, 3))


def test_any_environment_takes_named_recipes_and_sweeps_their_options():
    jobs = sweep_jobs(
        [
            "env=simplex",
            "env.representations.both={concatenate:[phi,wrong]}",
            "env.representations.wrong.misspecify=phi",
            "env.representations.wrong.amount=0.1,0.2",
            "reps=both",
        ]
    )
    for job, amount in zip(jobs, (0.1, 0.2), strict=True):
        phi = load_representation(job.environment, "phi")
        wrong = transforms.misspecify(phi, job.environment.mdp, amount)
        assert job.representations[0].digest == transforms.concatenate([phi, wrong]).digest


def test_different_options_give_different_names():
    recipes = [
        {"lift": "phi1", "pairs": pair, "stages": h} for pair in ([0, 1], [1, 0]) for h in (1, 2, None)
    ]
    assert len({rep.name for rep in make_job(reps=recipes).representations}) == 6


def test_the_minimal_representation_is_offered_by_name():
    assert load_representation(load_environment("simplex"), "minimal_unisoft").dims == (4, 4, 4, 4, 1)


def test_the_three_triples_of_figure_1_agree_seed_by_seed():
    triples = [["phi1", "phi2", "phi3"], ["phi1", "phi2", "phi4"], ["phi2", "phi3", "phi4"]]
    first, *others = (simulate(make_job(reps=reps), seeds=16, n_jobs=1) for reps in triples)
    assert first.sum(axis=1).min() > 0
    assert all(np.array_equal(first, other) for other in others)


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("reps={derenk:phi1}", ["unknown transform 'derenk'", "derank"]),
        ("reps={derank:phi9}", ["unknown representation 'phi9'"]),
        ("reps={derank:phi1,stage:2}", ["'stage'", "stages, h, name"]),
        ("reps={derank:phi1,split:phi1}", ["nest them"]),
        ("reps={pad:phi1}", ["pad needs the option extra"]),
        ("reps={pad:phi1,extra:many}", ["pad of phi1", "extra='many'"]),
        ("reps={concatenate:phi1}", ["a list of representations"]),
        ("reps={concatenate:[]}", ["concatenate takes"]),
        ("reps={split:[phi1,phi2]}", ["one representation"]),
        ("env.representations={x:{normalise:y},y:{normalise:x}}", ["derived from itself", "x → y"]),
    ],
)
def test_a_bad_recipe_is_refused_in_one_line(cli, override, words):
    assert cli("run", override).is_refusal(*words)


def test_reps_may_come_from_omegaconf():
    reps = ["phi1", {"concatenate": ["phi1", "phi2"], "stages": [2]}]
    given, plain = (make_job(reps=form).representations for form in (OmegaConf.create(reps), reps))
    assert [(rep.name, rep.digest) for rep in given] == [(rep.name, rep.digest) for rep in plain]
