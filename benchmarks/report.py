"""Results as Markdown tables."""

import re


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def section(name, results):
    """One group's tables, from the results of a run."""
    return _SECTIONS.get(name, _jobs)(results[name])


def machine(found):
    versions = ", ".join(f"{name} {version}" for name, version in found["versions"].items())
    hardware = f"{found['cpu']}, {found['cores']} cores, {found['memory_gib']} GiB"
    return f"{hardware}, {found['gpu'] or 'no GPU'}, {found['system']}.\nVersions: {versions}."


def ratios(job):
    """(ours, peer, how many times as fast, the bar) for each bar whose contenders ran."""
    seconds = {row["name"]: row["seconds"] for row in job["rows"]}
    for bar in job["bars"]:
        ours, peers = (
            [name for name in bar[side] if name in seconds] for side in ("ours", "peers")
        )
        if ours and peers:
            ours, peer = min(ours, key=seconds.get), min(peers, key=seconds.get)
            yield ours, peer, seconds[peer] / seconds[ours], bar["least"]


def bars(results):
    rows = [
        [job["title"], ours, peer, f"{_figure(ratio)}x", f"{least:.3g}x", _verdict(ratio >= least)]
        for name, jobs in results.items()
        if name not in _SECTIONS
        for job in jobs
        for ours, peer, ratio, least in ratios(job)
    ]
    return table(["Job", "arrayboost", "Against", "As fast", "Bar", "Met"], rows)


def headline(results):
    """Each chosen job on all the cores, as a multiple of the speed of two kinds of peer."""
    rows = []
    for name, title in _HEADLINES:
        job = next(job for job in results[name] if job["title"] == title)
        seconds = {row["name"]: row["seconds"] for row in job["rows"]}
        ours = seconds.get("NumPy, 2 jobs") or seconds["NumPy"]
        cells = [title, _duration(ours)]
        for peers in ("scikit-learn",), ("XGBoost hist", "LightGBM"):
            times = [row["seconds"] for row in job["rows"] if row["name"].startswith(peers)]
            cells.append(f"{_figure(min(times) / ours)}x" if times else "")
        rows.append(cells)
    return table(["Job, on NumPy", "Time", "scikit-learn", "Faster of XGBoost and LightGBM"], rows)


def fill(page, results):
    """Rewrite what stands between `<!-- results: NAME -->` and `<!-- end -->`."""

    def rendered(match):
        name = match[2]
        text = _SUMMARIES[name](results) if name in _SUMMARIES else section(name, results)
        return f"{match[1]}\n{text}\n<!-- end -->"

    return re.sub(r"(<!-- results: (\w+) -->).*?<!-- end -->", rendered, page, flags=re.DOTALL)


def _jobs(jobs):
    rows = []
    for job in jobs:
        for index, row in enumerate(job["rows"]):
            note = ""
            if row["timed"]:
                note = f"scaled from {row['timed']} {job['unit']}"
            elif index == 0 and job["bound"] is not None:
                sign = 1 if job["metric"] == "error" else -1
                met = "met" if sign * row["error"] <= sign * job["bound"] else "**missed**"
                note = f"bar {_quality(job, job['bound'])}: {met}"
            title, time = "" if index else job["title"], _duration(row["seconds"])
            quality = _quality(job, row["error"])
            rows.append([title, row["name"], time, quality, str(len(row["runs"])), note])
    return table(["Job", "Contender", "Time", "Test error", "Runs", "Note"], rows)


def _memory(rows):
    def cells(row):
        bar = _bar(row["most"] and row["most"] / 1e6, row["bytes"] / 1e6, -1, "{:,.0f} MB")
        amounts = f"{row['bytes'] / 1e6:,.0f} MB", f"{row['bytes'] / row['cells']:.1f}"
        return [row["name"], *amounts, bar]

    return table(["Call", "Peak", "Bytes a cell", "Bar"], map(cells, rows))


def _patterns(rows):
    cells = {}
    for row in rows:
        bar = _bar(row["least"], row["test"], 1, " (bar {:.0%}") + ")" * (row["least"] is not None)
        cells.setdefault(row["name"], []).append(f"{row['train']:.1%} / {row['test']:.1%}{bar}")
    names = dict.fromkeys(row["pattern"].capitalize() for row in rows)
    return table(["Boosted learner", *names], [[name, *row] for name, row in cells.items()])


def _scores(rows):
    """Text and numbers as they come. The first column says a thing once."""
    cells = [[x if isinstance(x, str) else f"{x:.3f}" for x in row.values()] for row in rows]
    above = [None, *(row[0] for row in cells)]
    cells = [
        ["" if row[0] == x else row[0], *row[1:]] for row, x in zip(cells, above, strict=False)
    ]
    return table([name[0].upper() + name[1:] for name in rows[0]], cells)


def _bar(bound, value, sign, form):
    if bound is None:
        return ""
    return f"{form.format(bound)}: {'met' if sign * value >= sign * bound else '**missed**'}"


def _verdict(met):
    return "yes" if met else "**no**"


def _quality(job, value):
    return f"{value:.1%}" if job["metric"] == "error" else f"R² {value:.2f}"


def _figure(value):
    return f"{value:,.0f}" if value >= 20 else f"{value:.1f}" if value >= 2 else f"{value:.2f}"


def _duration(seconds):
    return f"{_figure(seconds)} s" if seconds >= 1 else f"{_figure(seconds * 1000)} ms"


_SECTIONS = {
    "machine": machine,
    "memory": _memory,
    "patterns": _patterns,
    "traffic": _scores,
    "rounds": _scores,
    "rare": _scores,
    "additive": _scores,
}
_SUMMARIES = {"bars": bars, "headline": headline}
_HEADLINES = [
    ("stumps", "100,000 x 50, 200 rounds"),
    ("stumps", "2,000 x 10,000, 100 rounds"),
    ("trees", "100 rounds of depth-3 trees, 100,000 x 50"),
    ("real_trees", "adult, 50 boosted trees of depth 3"),
    ("real_trees", "spambase, 50 bagged full trees"),
    ("real_trees", "letter, 50 bagged full trees"),
    ("real_trees", "adult, random forest of 100"),
    ("wide", "4,000 x 768, 2 classes, random forest of 100"),
    ("gradient_trees", "100,000 x 50, 100 logit trees of depth 3"),
    ("sparse", "100 stumps on 100,000 x 50,000 with 50 stored values a row"),
    ("batches", "256 models of 2,000 x 20, 100 rounds"),
    ("prediction", "predict 100,000 rows with 1,000 stumps on 20 features"),
]
