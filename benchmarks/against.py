"""Time arrayboost's own contenders in this checkout and in another, taking turns."""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

# Runs in each checkout, with that checkout's package and jobs. It answers a line with a line.
_WORKER = """
import json, sys
from pathlib import Path
from benchmarks import speed, timing
for group in sys.argv[2:]:
    for job in speed.GROUPS[group](Path(sys.argv[1])):
        for x in (x for x in job.contenders if x.name.startswith("NumPy")):
            amount = x.timed or x.amount
            timing._time(x, min(amount, 2))
            print(json.dumps(f"{job.title}: {x.name}"), flush=True)
            while input():
                print(timing._time(x, amount)[0], flush=True)
print("null")
"""


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.against", description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("groups", nargs="+", metavar="GROUP")
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--seconds", type=float, default=10, help="for each side of each job")
    options = parser.parse_args()
    command = [sys.executable, "-c", _WORKER, options.data.resolve(), *options.groups]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    root = Path(__file__).parent.parent
    here, there = (subprocess.Popen(command, cwd=x, **pipes) for x in (root, options.checkout))
    title, other = _ask(here), _ask(there)
    while other is not None:
        while title not in (other, None):  # a job that only this checkout has
            title = _ask(here, "")
        if title is None:
            print(f"only in the other checkout  {other}", flush=True)
            here = subprocess.Popen(command, cwd=root, **pipes)
            title, other = _ask(here), _ask(there, "")
            continue
        ours, theirs = [], []
        while len(ours) < 15 and sum(theirs) < options.seconds:
            ours.append(_ask(here, "run"))
            theirs.append(_ask(there, "run"))
        now, before = statistics.median(ours), statistics.median(theirs)
        print(
            f"{now / before:.2f} of the time ({now:.3g} s, {len(ours)} runs)  {title}", flush=True
        )
        title, other = _ask(here, ""), _ask(there, "")
    here.kill()


def _ask(worker, line=None):
    if line is not None:
        print(line, file=worker.stdin)
    return json.loads(worker.stdout.readline())


if __name__ == "__main__":
    main()
