"""`python -m arrayboost`: the demo, the check of every device, and the gallery."""

import argparse
import json
import sys
from pathlib import Path


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m arrayboost",
        description="With no command, train on every back end present and compare the models.",
    )
    commands = parser.add_subparsers(dest="command")
    check = commands.add_parser(
        "check", help="compare every device's models with NumPy's, and time them"
    )
    check.add_argument("--save", type=Path, metavar="FILE", help="write the findings as JSON")
    gallery = commands.add_parser(
        "gallery", help="draw the learners and ensembles on small patterns"
    )
    gallery.add_argument(
        "--out", type=Path, default=Path("gallery"), metavar="DIR", help="default: gallery"
    )
    arguments = parser.parse_args()

    if arguments.command is None:
        from ._demo.backends import show_backends

        return 0 if show_backends() else 1
    if arguments.command == "check":
        return _check(parser, arguments.save)
    return _gallery(parser, arguments.out)


def _check(parser: argparse.ArgumentParser, save: Path | None) -> int:
    from ._demo.check import as_text, check

    if save is not None and (save.is_dir() or not save.parent.is_dir()):
        parser.error(f"--save must be a file in a folder that exists, not {save}")
    report = check()
    print(as_text(report))
    if save is not None:
        save.write_text(json.dumps(report, indent=1) + "\n", encoding="utf-8")
    return 0 if report["passed"] else 1


def _gallery(parser: argparse.ArgumentParser, out: Path) -> int:
    try:
        from ._demo.gallery import draw_gallery
    except ModuleNotFoundError as error:
        parser.error(f"the gallery needs {error.name}, which the `plot` extra installs")
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot use {out} as --out: {error.strerror}")
    draw_gallery(out)
    return 0


if __name__ == "__main__":
    sys.exit(main())
