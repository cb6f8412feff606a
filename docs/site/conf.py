"""Sphinx's settings for `make docs`.

The pages are plain Markdown, and link to each other as files. What only Sphinx needs is added to
them here: the contents, and a reference page for each public name.
"""

import re
import shutil
import sys
from pathlib import Path

from sphinx.util.logging import getLogger

import arrayboost

sys.path.insert(0, str(Path(__file__).parent))
from public_api import NOT_CONSTRUCTED, faults_of, members_of, public_objects, short_name

project = html_title = "arrayboost"
release = arrayboost.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md", "docs/api/*.rst"]
default_role = "py:obj"
myst_heading_anchors = 3
smartquotes_action = "D"  # dashes only
add_module_names = False
autodoc_typehints = "none"
autodoc_inherit_docstrings = False
napoleon_custom_sections = [("Attributes", "params_style")]
strip_signature_backslash = True  # or a fitted attribute shows the escape of its last underscore
toc_object_entries_show_parents = "hide"
html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["style.css"]
html_copy_source = html_show_copyright = False

_PUBLIC = public_objects()
_LONG_MODULES = r"^(model_selection|multioutput)\."  # too wide for the sidebar


def setup(app):
    app.connect("builder-inited", _write_reference_pages)
    app.connect("source-read", _add_contents)
    app.connect("autodoc-process-signature", _hide_private_constructors)
    app.connect("build-finished", _write_index)


def _write_reference_pages(app):
    folder = app.srcdir / "docs" / "api"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, documented in _PUBLIC.items():
        for fault in faults_of(name, documented):
            getLogger(__name__).warning(fault)
        title, directive = short_name(name), f".. autofunction:: {name}"
        if isinstance(documented, type):
            members = ", ".join(members_of(documented))
            directive = f".. autoclass:: {name}" + f"\n   :members: {members}" * bool(members)
        page = f"{title}\n{'=' * len(title)}\n\n{directive}\n"
        (folder / f"{title}.rst").write_text(page, encoding="utf-8")


def _add_contents(app, page, source):
    """The README's table of pages gives their order, and the reference's gives that of the names.

    A name that the reference leaves out is then in no contents, which fails the build.
    """
    if page == root_doc:
        entries = re.findall(r"^\| \[.*?\]\((.*?)\.md\)", source[0], re.MULTILINE)
    elif page == "docs/reference":
        name = re.compile(rf"`({'|'.join(re.escape(short_name(x)) for x in _PUBLIC)})`")
        tables = "".join(re.findall(r"^\|.*", source[0], re.MULTILINE))
        names = dict.fromkeys(name.findall(tables))
        entries = [f"{re.sub(_LONG_MODULES, '', x)} <api/{x}>" for x in names]
        source[0] = name.sub(r"[`\1`](api/\1.rst)", source[0])
    else:
        return
    source[0] += "\n".join(["\n```{toctree}", ":hidden:", *entries, "```\n"])


def _hide_private_constructors(app, kind, name, *_):
    return ("", None) if name in NOT_CONSTRUCTED else None


def _write_index(app, error):
    if error is None:
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")
