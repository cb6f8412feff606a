"""`python -m arrayboost`: the demo, and the gallery."""

import argparse
import sys
from pathlib import Path


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m arrayboost",
        description="With no command, train on every back end present and compare the models.",
    )
    commands = parser.add_subparsers(dest="command")
    gallery = commands.add_parser(
        "gallery", help="draw the learners and ensembles on small patterns"
    )
    gallery.add_argument(
        "--out", type=Path, default=Path("gallery"), metavar="DIR", help="default: gallery"
    )
    arguments = parser.parse_args()

    if arguments.command is None:
        from ._demo.backends import compare_backends

        return 0 if compare_backends() else 1
    try:
        from ._demo.gallery import draw_gallery
    except ModuleNotFoundError as error:
        parser.error(f"the gallery needs {error.name}, which the `plot` extra installs")
    try:
        arguments.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot use {arguments.out} as --out: {error.strerror}")
    draw_gallery(arguments.out)
    return 0


if __name__ == "__main__":
    sys.exit(main())
