"""The back ends over sizes, and where a GPU starts to pay."""

import statistics

from matplotlib.figure import Figure

from arrayboost import compare_backends

from .contenders import CUDA, CUPY, NAMES, NUMPY, error_of, sized, stumps
from .data import synthetic

_RUNS = 3


def measure():
    """As `timing.measure` gives its jobs. The back ends' bits agree, and so do their errors."""
    jobs, model = [], sized(stumps(), 100)
    for n_rows in 300, 3_000, 30_000, 300_000:
        data, rows = synthetic(n_rows, 20), {}
        reports = [compare_backends(model, data.X, data.y) for _ in range(_RUNS)]
        if not all(report.identical for report in reports):
            raise RuntimeError(f"The back ends disagree:\n{reports[0]}")
        error = float(error_of(model.fit(data.X, data.y), data.X_test, data.y_test))
        for results in zip(*(report.rows for report in reports), strict=True):
            name = NAMES[results[0].backend.partition(":")[0]]  # of several GPUs, the first
            runs = [round(x.fit_seconds, 6) for x in results]
            row = {"seconds": statistics.median(runs), "runs": runs, "timed": None, "error": error}
            rows.setdefault(name, {"name": name, **row})
        described = {"unit": "rounds", "metric": "error"}
        jobs.append(
            {"title": f"{n_rows:,} x 20, 100 rounds", **described, "rows": [*rows.values()]}
        )
    return jobs


def draw(jobs, machine):
    """jobs: the results of the `sizes` group."""
    n_rows = [int(job["title"].split()[0].replace(",", "")) for job in jobs]
    names = [row["name"] for row in jobs[0]["rows"]]
    seconds = {name: [job["rows"][i]["seconds"] for job in jobs] for i, name in enumerate(names)}
    figure = Figure((6.4, 4), layout="constrained")
    ax = figure.subplots()
    for name, times in seconds.items():
        ax.loglog(n_rows, times, "o-", label=name)

    on_gpus = [seconds[name] for name in (CUDA, CUPY) if name in seconds]
    pays = [n for i, n in enumerate(n_rows) if any(x[i] < seconds[NUMPY][i] for x in on_gpus)]
    if pays:
        ax.axvspan(pays[0], n_rows[-1], color="0.92", zorder=0, label="a GPU beats NumPy")
    title = f"100 rounds of exact stumps on 20 features\n{machine['gpu'] or 'No GPU was measured'}"
    ax.set(xlabel="Rows", ylabel="Seconds for a whole fit", title=title)
    ax.grid(alpha=0.3)
    ax.legend()
    return figure
