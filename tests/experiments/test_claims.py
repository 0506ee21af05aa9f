"""The papers' claims that hold, and what docs/papers.md reports in place of the rest."""

import json
from importlib import import_module

import pytest

from cnmd.faults import BadInput
from cnmd.papers.experiments import EXPERIMENTS, chaining, chrisley, inverses, pursuit, run


def test_descent_finds_the_place_and_from_a_poor_guess_its_look_alike(monkeypatch):
    monkeypatch.setattr(chrisley, "NETWORKS", 4)
    monkeypatch.setattr(chrisley, "LONG_TRIALS", 2000)
    table = run("chrisley", 1)
    assert table.value("% above the final error at trial 500", "median") < 5
    for rule in ("paper's rule", "daemon's rule"):
        assert table.value(f"figure 3, {rule}: from A", "median") < 10
        assert table.value(f"figure 4, {rule}: from the look-alike", "median") < 10
        assert table.value(f"figure 4, {rule}: from A", "median") > 35


def test_rival_chains_tell_the_look_alikes_apart_and_one_chain_does_not(monkeypatch):
    monkeypatch.setattr(chaining, "NETWORKS", 4)
    table = run("chaining", 1)
    assert table.value("rival chains", "found, of 4") == 4
    assert table.value("one chain", "after 10") > 30


def test_forssens_three_forms_agree_and_sharp_decay_narrows_fastest(tmp_path):
    table = run("labyrinth", 1, tmp_path / "figure.png")
    for percepts in ("local", "semi-local"):
        one, two, diagonal = (row for row in table.rows[:6] if row[0].startswith(percepts))
        assert one[2:] == two[2:] == diagonal[2:]
        assert one[1] > two[1] > diagonal[1]
    order = ["sharp step", "diagonal", "square root", "step as printed"]
    narrowed = [table.value(f"semi-local, {f}", "n(10)") for f in order]
    assert narrowed == sorted(set(narrowed))
    assert narrowed[0] == table.value("local, diagonal", "n(10)")
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads(json.dumps(table._asdict())) == run("labyrinth", 1)._asdict()


def test_looking_one_step_further_keeps_pursuit_off_the_walls(monkeypatch):
    monkeypatch.setattr(pursuit, "LEARNERS", 5)
    table = run("pursuit", 1)
    assert table.value("reward r2", "n(10)") < table.value("random walk", "n(10)") / 2
    assert table.value("reward r2", "n(30)") < table.value("reward r1", "n(30)")
    bumps = "% of moves into a wall"
    assert table.value("reward r2", bumps) < table.value("reward r1", bumps)


def test_units_placed_by_need_beat_a_uniform_map_of_twice_the_size():
    table, error = run("resolution", 1), "cm RMS, located from it"
    assert table.value("every 10 cm", "kB") > 2 * table.value("where echoes are", "kB")
    assert table.value("every 10 cm", error) > table.value("where echoes are", error)


def test_the_given_inverse_follows_a_variable_t_through_wear(monkeypatch):
    monkeypatch.setattr(inverses, "CASES", {"variable": {}, "fixed": {"topology": "fixed"}})
    monkeypatch.setattr(inverses, "ERRANDS", 4)
    table = run("inverses", 1)
    assert table.value("variable", "cm later") < table.value("fixed", "cm later") / 2


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_every_listed_experiment_exists(name):
    assert callable(import_module(f"cnmd.papers.experiments.{name}").experiment)


@pytest.mark.parametrize(
    ("name", "out", "said"),
    [
        ("bench", None, "Use one of"),
        ("pursuit", "a.txt", ".png"),
        ("pursuit", "no/a.png", "folder"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(name, out, said, tmp_path):
    with pytest.raises(BadInput, match=said):
        run(name, 1, out and tmp_path / out)
