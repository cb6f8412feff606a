"""The manual's examples run, its links lead somewhere, and its tables match the results."""

import json
import re
from pathlib import Path

import pytest

from benchmarks import report

ROOT = Path(__file__).parents[2]
PAGES = {x.name: x for x in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
TEXTS = {name: path.read_text(encoding="utf-8") for name, path in PAGES.items()}


@pytest.mark.parametrize("name", [name for name, text in TEXTS.items() if "```python" in text])
def test_the_examples_run(name, tmp_path, monkeypatch):
    code = "\n".join(re.findall(r"```python\n(.*?)```", TEXTS[name], re.DOTALL))
    if "import torch" in code:
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    exec(compile(code, name, "exec"), {})


@pytest.mark.parametrize("name", PAGES)
def test_the_links_lead_somewhere(name):
    targets = re.findall(r"\]\((?!https:)([^)#]+)", TEXTS[name])
    assert [x for x in targets if not (PAGES[name].parent / x).exists()] == []


@pytest.mark.parametrize("name", [name for name in PAGES if "<!-- results:" in TEXTS[name]])
def test_the_tables_are_those_of_the_committed_results(name):
    results = json.loads((ROOT / "benchmarks/results/cpu.json").read_text(encoding="utf-8"))
    assert report.fill(TEXTS[name], results) == TEXTS[name]
