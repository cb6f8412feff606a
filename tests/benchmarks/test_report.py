"""The benchmark's harness."""

import time

from benchmarks import report, timing


def test_a_slow_peer_is_scaled_and_a_lost_row_is_shown(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(timing, "SECONDS_EACH", 15)
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])

    def contender(name, seconds_each, timed=None):
        def run(amount):
            clock[0] += amount * seconds_each

        return timing.Contender(name, 100, run, lambda _: 0.25, timed)

    contenders = [contender("ours", 0.02), contender("slow", 1, 10), contender("fast", 0.01)]
    bars = [timing.Bar(["ours"], peers, 1) for peers in (["slow"], ["slow", "fast"], ["absent"])]
    results = {"stumps": [timing.measure(timing.Comparison("job", "rounds", contenders, bars))]}
    assert "| slow | 100 s | 25.0% | 2 | scaled from 10 rounds |" in report.section(
        "stumps", results
    )
    assert report.bars(results).splitlines()[2:] == [
        "| job | ours | slow | 50x | 1x | yes |",
        "| job | ours | fast | 0.50x | 1x | **no** |",
    ]
