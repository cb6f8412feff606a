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

    contenders = [
        contender("NumPy", 0.02),
        contender("scikit-learn", 1, 10),
        contender("XGBoost exact", 0.04),
        contender("XGBoost hist", 0.01),
    ]
    results = {"stumps": [timing.measure(timing.Comparison("job", "rounds", contenders))]}
    assert "| scikit-learn | 100 s | 25.0% | 2 | scaled from 10 rounds |" in report.section(
        "stumps", results
    )
    assert results["stumps"][0]["rows"][1]["runs"] == [10, 10]
    assert report.fill("<!-- results: stumps --><!-- end -->", results).splitlines()[2:5] == [
        "| Job | arrayboost | scikit-learn | XGBoost | Other runs |",
        "| --- | --- | --- | --- | --- |",
        "| job | 2.0 s (25.0%) | 50x † | **0.50x** (25.0%) | XGBoost exact: 4.0 s |",
    ]
