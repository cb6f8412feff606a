import csv
import subprocess
import sys


def command(*arguments, cwd):
    return subprocess.check_output(
        [sys.executable, "-m", "arrayboost", *arguments],
        cwd=cwd,
        text=True,
        stderr=subprocess.STDOUT,
    )


def test_the_demo(tmp_path):
    lines = command(cwd=tmp_path).splitlines()
    assert {line.split()[-1] for line in lines if " ms " in line} == {"yes"}
    assert min(float(line.split()[-1].rstrip("%")) for line in lines if "accuracy" in line) > 90


def test_the_gallery(tmp_path):
    assert "100%" in command("gallery", "--out", "new/pictures", cwd=tmp_path)
    folder = tmp_path / "new" / "pictures"
    assert {file.stem for file in folder.glob("*.png")} == {
        "ensembles",
        "rounds",
        "patterns",
        "table",
    }
    with (folder / "table.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["pattern"] == "quadrants"]
    assert [float(row["test accuracy"]) > 0.9 for row in rows] == [False] * 2 + [True] * 6
