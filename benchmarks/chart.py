"""One picture of every job's speed against each other library."""

from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import NullLocator

from .peers import speed_against
from .report import figure

PEERS = ("scikit-learn", "XGBoost", "LightGBM")  # which take part in most jobs
# The headings, and the groups under each. Every library does like work in these.
_SECTIONS = {
    "Boosted stumps": ["stumps", "sparse"],
    "LogitBoost and least squares": ["gradient_stumps", "gradient_trees"],
    "Bags, forests and AdaBoost over trees": ["trees", "real_trees"],
    "Wide data": ["wide"],
    "Many models, and many workers": ["batches", "pytorch", "cluster"],
    "A table for each model, on one core": ["own_tables"],
    "Prediction": ["prediction"],
}
_FASTER, _SLOWER = "#2b6cb0", "#dd6b20"


def draw(results):
    """A bar runs from equal speed on a log scale, so a loss is as long as a win of its size."""
    labels, speeds = [], []
    for heading, groups in _SECTIONS.items():
        labels.append(heading)
        speeds.append([None] * len(PEERS))
        for job in (job for name in groups for job in results[name]):
            if any(found := [speed_against(job, peer) for peer in PEERS]):
                labels.append(job["title"])
                speeds.append(found)
    every = [speed for row in speeds for speed in row if speed]
    picture = Figure((10, 1 + 0.19 * len(labels)), dpi=130, layout="constrained")
    panels = picture.subplots(1, len(PEERS), sharex=True, sharey=True)
    for ax, peer, column in zip(panels, PEERS, zip(*speeds, strict=True), strict=True):
        _draw_bars(ax, column)
        ax.set_title(f"Against {peer}", size=10, weight="bold")
        ax.set(xlim=(min(every) / 8, max(every) * 12), ylim=(len(labels) - 0.5, -0.7))
    panels[0].set_yticks(range(len(labels)), labels, size=8.5)
    for label in panels[0].get_yticklabels():
        label.set_weight("bold" if label.get_text() in _SECTIONS else "normal")
    keys = [
        Patch(color=_SLOWER, label="arrayboost is slower"),
        Patch(color=_FASTER, label="arrayboost is faster"),
    ]
    title = f"Times as fast, on NumPy with {results['machine']['cores']} CPU cores"
    picture.legend(handles=keys, title=title, ncols=2, loc="outside upper center", frameon=False)
    return picture


def _draw_bars(ax, speeds):
    for row, speed in enumerate(speeds):
        if row % 2:
            ax.axhspan(row - 0.5, row + 0.5, color="0.95", zorder=0, linewidth=0)
        if speed is not None:
            bar = ax.barh(row, speed - 1, 0.7, left=1, color=_FASTER if speed >= 1 else _SLOWER)
            ax.bar_label(bar, [f"{figure(speed)}x"], padding=2, size=7.5)
    ax.axvline(1, color="0.2", linewidth=0.8)
    ax.set_xscale("log")
    ax.set_xticks([0.1, 1, 10, 100], ["0.1x", "1x", "10x", "100x"], size=8)
    ax.xaxis.set_minor_locator(NullLocator())
    ax.tick_params("y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)
