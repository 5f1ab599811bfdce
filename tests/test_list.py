from linrl.base.configs import shipped


def test_it_lists_every_environment_and_algorithm(cli):
    outcome = cli("list")
    first_words = [line.split()[0] for line in outcome.out.splitlines() if line.startswith("  ")]
    assert {*shipped("env"), *shipped("algo")} <= set(first_words)
    assert "S=2 A=2 H=2; reps: phi1*, phi2*, phi3, phi4*, mix_a, mix_b" in outcome.out


def test_it_prints_the_settings_of_those_named(cli):
    printed = cli("list", "simplex", "algo=lsvi_ucb").out
    assert all(words in printed for words in ("# env=simplex", "min_gap:", "# algo=lsvi_ucb", "radius:"))
    assert cli("list", "simple").is_refusal("'simple'", "simplex")
