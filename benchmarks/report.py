"""Results as Markdown tables."""

import re
import statistics

from .peers import PEERS, fastest, ours, speed_against

# The README's tables: each one's libraries, and its jobs by their group.
_HEADLINES = {
    "same_job": (
        ("scikit-learn", "OpenCV", "mlpack"),
        [
            ("adaboosts", "1,000 x 2, 1,000 stumps"),
            ("adaboosts", "spambase, 200 stumps"),
            ("adaboosts", "spambase, 50 trees of depth 3"),
            ("adaboosts", "100,000 x 50, 200 stumps"),
            ("real_trees", "digits, 50 bagged full trees"),
            ("real_trees", "spambase, 50 bagged full trees"),
            ("trees", "100,000 x 50, 100 bagged stumps"),
            ("batches", "256 models of 2,000 x 20, 100 stumps"),
            ("prediction", "Predict 100,000 rows with 1,000 stumps"),
        ],
    ),
    "losses": (
        ("scikit-learn", "XGBoost", "LightGBM"),
        [
            ("gradient_stumps", "100,000 x 50, 200 logit stumps"),
            ("gradient_trees", "adult, 100 logit trees of depth 3"),
            ("gradient_trees", "adult, 100 logit trees of 31 leaves"),
            ("real_trees", "adult, random forest of 100"),
            ("real_trees", "letter, random forest of 100"),
        ],
    ),
}


def section(name, results):
    """One group's results in full, as a run prints them."""
    return _SECTIONS.get(name, _every_contender)(results[name])


def fill(page, results):
    """Rewrite what stands between `<!-- results: NAME ... -->` and `<!-- end -->`."""

    def rendered(match):
        first, *_ = names = match[2].split()
        if first in _HEADLINES:
            text = _headline(results, *_HEADLINES[first])
        elif first in _SECTIONS:
            text = section(first, results)
        else:
            text = _a_row_a_job([job for name in names for job in results[name]])
        return f"{match[1]}\n\n{text}\n\n<!-- end -->"

    return re.sub(r"(<!-- results: ([\w ]+) -->).*?<!-- end -->", rendered, page, flags=re.DOTALL)


def figure(value):
    """A positive number in two or three digits."""
    return f"{value:,.0f}" if value >= 20 else f"{value:.1f}" if value >= 2 else f"{value:.2f}"


def _table(header, rows):
    """Columns with nothing in them are left out."""
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    lines = zip(*((title, "---", *cells) for title, *cells in columns), strict=True)
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def _machine(found):
    versions = ", ".join(f"{name} {version}" for name, version in found["versions"].items())
    hardware = f"{found['cpu']}, {found['cores']} cores, {found['memory_gib']} GiB"
    return f"{hardware}, {found['gpu'] or 'no GPU'}, {found['system']}.\nVersions: {versions}."


def _headline(results, peers, wanted):
    jobs = (next(x for x in results[group] if x["title"] == title) for group, title in wanted)
    rows = [
        [job["title"], _duration(ours(job)["seconds"]), *(_speed(job, peer) for peer in peers)]
        for job in jobs
    ]
    return _table(["Job, on NumPy", "Time", *peers], rows)


def _a_row_a_job(jobs):
    def against(job, peer):
        if (row := fastest(job, peer)) is None:
            return ""
        return _speed(job, peer) + (" †" if _is_partial(job, row) else f" ({_quality(job, row)})")

    def other(job, row):
        name = re.sub(r"^NumPy, |^PyTorch CPU, ", "", row["name"])
        return f"{name}: {_duration(row['seconds'])}{' †' * _is_partial(job, row)}"

    def cells(job):
        own, peers = ours(job), [fastest(job, peer) for peer in PEERS]
        rest = [other(job, row) for row in job["rows"] if row is not own and row not in peers]
        time = f"{_duration(own['seconds'])} ({_quality(job, own)})"
        return [job["title"], time, *(against(job, peer) for peer in PEERS), "; ".join(rest)]

    return _table(["Job", "arrayboost", *PEERS, "Other runs"], list(map(cells, jobs)))


def _every_contender(jobs):
    rows = [
        [
            "" if index else job["title"],
            row["name"],
            _duration(row["seconds"]),
            _quality(job, row),
            str(len(row["runs"])),
            f"scaled from {row['timed']} {job['unit']}" if row["timed"] else "",
        ]
        for job in jobs
        for index, row in enumerate(job["rows"])
    ]
    return _table(["Job", "Contender", "Time", "Test error", "Runs", "Note"], rows)


def _models(jobs):
    (job,) = jobs
    rows = [[row["name"], _duration(row["seconds"]), _quality(job, row)] for row in job["rows"]]
    return _table(["Model", "Time", "Test error"], rows)


def _memory(rows):
    cells = [
        [row["name"], f"{row['bytes'] / 1e6:,.0f} MB", f"{row['bytes'] / row['cells']:.1f}"]
        for row in rows
    ]
    return _table(["Call", "Peak", "Bytes a cell"], cells)


def _patterns(rows):
    cells = {}
    for row in rows:
        cells.setdefault(row["name"], []).append(f"{row['train']:.1%} / {row['test']:.1%}")
    names = dict.fromkeys(row["pattern"].capitalize() for row in rows)
    for name, row in cells.items():
        own = [x for x in rows if x["name"] == name]
        row += [_duration(statistics.mean(x[key] for x in own)) for key in ("seconds", "plain")]
    header = ["Boosted learner", *names, "Time", "A plain loop's"]
    return _table(header, [[name, *row] for name, row in cells.items()])


def _scores(rows):
    """Text and numbers as they come. The first column says a thing once."""
    cells = [[x if isinstance(x, str) else f"{x:.3f}" for x in row.values()] for row in rows]
    above = [None, *(row[0] for row in cells)]
    cells = [
        ["" if row[0] == x else row[0], *row[1:]] for row, x in zip(cells, above, strict=False)
    ]
    return _table([name[0].upper() + name[1:] for name in rows[0]], cells)


def _speed(job, peer):
    """A loss is in bold."""
    if (speed := speed_against(job, peer)) is None:
        return ""
    return f"{figure(speed)}x" if speed >= 1 else f"**{figure(speed)}x**"


def _is_partial(job, row):
    """Whether a contender did only part of the job. Repeated calls each do all of it."""
    return bool(row["timed"]) and job["unit"] != "calls"


def _quality(job, row):
    return f"{row['error']:.1%}" if job["metric"] == "error" else f"R² {row['error']:.2f}"


def _duration(seconds):
    return f"{figure(seconds)} s" if seconds >= 1 else f"{figure(seconds * 1000)} ms"


_SECTIONS = {
    "machine": _machine,
    "memory": _memory,
    "patterns": _patterns,
    "embedding_models": _models,
    "traffic": _scores,
    "cluster_costs": _scores,
    "rare_classes": _scores,
    "rules": _scores,
    "default_rate": _scores,
    "skewed_target": _scores,
    "counts": _scores,
    "reading": _scores,
    "after_the_fit": _scores,
    "plans": _scores,
}
