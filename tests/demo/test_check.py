"""`python -m arrayboost check`, on two of its cases."""

import json
import sys
from itertools import count

import pytest

from arrayboost import __main__ as program
from arrayboost._demo import check
from arrayboost._runtime.backends import HOST
from tests.demo.helpers import Faulty


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(check, "LARGE_ROWS", 1000)
    monkeypatch.setattr(check, "_FITS_FOR_MEMORY", 7)

    def use(devices, titles=("SAMME", "1,000 x 10, 30 stumps")):
        cases = [case for case in check._cases() if titles is None or case.title in titles]
        monkeypatch.setattr(check, "_cases", lambda: cases)
        monkeypatch.setattr(check, "every_device", lambda: {"numpy": HOST} | devices)
        monkeypatch.setattr(sys, "argv", ["arrayboost", "check", "--save", str(tmp_path / "out")])
        status = program.main()
        return status, capsys.readouterr().out, json.loads((tmp_path / "out").read_text())

    return use


def test_a_sound_device_passes(backend, run):
    if backend.name == "strict":
        pytest.skip("is no device of a user's")
    status, text, report = run({"tried": backend.backend})
    assert (status, report["passed"]) == (0, True)
    assert [row["tried"]["verdict"] for row in report["findings"].values()] == [
        "same",
        "same",
        "flat",
        *["same"] * 3 * backend.backend.on_gpu,
    ]
    takes = [row for title, row in report["findings"].items() if "Narrow rows" in title]
    assert [row["tried"]["seconds"] > 0 for row in takes] == [True] * 2 * backend.backend.on_gpu
    assert report["findings"]["1,000 x 10, 30 stumps"]["tried"]["seconds"] > 0
    assert all(fact in text for fact in report["devices"]["tried"].values())


def test_every_case_runs_without_a_warning(run):
    status, _, report = run({}, titles=None)
    assert status == 0
    assert [row["numpy"]["detail"] for row in report["findings"].values()] == [None] * 21


@pytest.mark.parametrize(
    ("fault", "words"),
    [(lambda x: x * (abs(x) > 1e-38), "DIFFERENT"), (lambda x: 1 / 0, "ZeroDivisionError")],
    ids=["flushes-subnormals", "raises"],
)
def test_a_faulty_device_fails(run, fault, words):
    status, text, report = run({"faulty": Faulty(fault)})
    assert (status, report["passed"]) == (1, False)
    assert words in text


def test_a_leak_fails(run, monkeypatch):
    held = count(step=3_000_000)
    monkeypatch.setattr(check, "held_bytes", lambda _: next(held))
    status, text, _ = run({})
    assert status == 1
    assert "GROWS 3.0 MB a fit" in text


def test_a_bad_place_to_save_is_refused_first(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(sys, "argv", ["arrayboost", "check", "--save", str(tmp_path / "no/file")])
    with pytest.raises(SystemExit):
        program.main()
    assert "--save must be" in capsys.readouterr().err
