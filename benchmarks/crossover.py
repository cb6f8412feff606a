"""The back ends over sizes, and where a GPU starts to pay."""

from matplotlib.figure import Figure

from .contenders import CUDA, CUPY, NUMPY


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
