"""Time arrayboost beside other libraries, on every back end present, and print the tables."""

import argparse
import json
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from . import chart, crossover, machine, report, speed, timing

ROOT = Path(__file__).parent.parent
PUBLISHED = ROOT / "benchmarks" / "results" / "cpu.json"
PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
ON_REAL_SETS = [
    "after_the_fit",
    "default_rate",
    "plans",
    "rare_classes",
    "reading",
    "rules",
    "skewed_target",
]
OTHER_GROUPS = [
    "sizes",
    "memory",
    "patterns",
    "counts",
    "cluster_costs",
    *ON_REAL_SETS,
    *(["traffic"] if find_spec("torch") else []),
]


def main(arguments=None):
    every = [*speed.GROUPS, *OTHER_GROUPS]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(every)}")
    parser.add_argument("--data", type=Path, metavar="DIR", help="add the real sets in DIR")
    parser.add_argument("--save", type=Path, metavar="FILE", help="write the results as JSON")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the `sizes` group")
    parser.add_argument(
        "--render", action="store_true", help="only redo the docs' tables and plots"
    )
    options = parser.parse_args(arguments)
    groups = options.groups or every
    if options.render:
        return render(json.loads(PUBLISHED.read_text(encoding="utf-8")))
    if unknown := [name for name in groups if name not in every]:
        parser.error(f"there is no group {unknown[0]!r}")
    if options.data and not options.data.is_dir():
        parser.error(f"--data: {options.data} is not a folder")
    if options.plot and "sizes" not in groups:
        parser.error("--plot needs the group sizes")

    results = {"machine": machine.describe()}
    print(report.section("machine", results))
    for name in groups:
        if name in speed.GROUPS:
            results[name] = [timing.measure(job) for job in speed.GROUPS[name](options.data)]
        elif name == "sizes":
            results[name] = crossover.measure()
        else:
            folder = [options.data] * (name in (*ON_REAL_SETS, "traffic"))
            results[name] = import_module(f".{name}", __package__).measure(*folder)
        lack = "There is no GPU to run on." if name == "gpu" else "This group needs --data."
        text = report.section(name, results) if results[name] else lack
        print(f"\n## {name}\n\n{text}", flush=True)
        if options.save:
            _save(options.save, results)

    if options.plot:
        crossover.draw(results["sizes"], results["machine"]).savefig(options.plot)
    return None


def _save(path, results):
    """The file's other groups stay, if they are from the same machine."""
    before = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    kept = before if before.get("machine") == results["machine"] else {}
    path.write_text(json.dumps(kept | results, indent=1) + "\n", encoding="utf-8")


def render(results):
    for page in PAGES:
        page.write_text(report.fill(page.read_text(encoding="utf-8"), results), encoding="utf-8")
    images = ROOT / "docs" / "images"
    chart.draw(results).savefig(images / "speed.png")
    crossover.draw(results["sizes"], results["machine"]).savefig(images / "backends.png")


if __name__ == "__main__":
    main()
