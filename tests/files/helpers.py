"""The files of format 1, and what a model must keep through any file."""

import json

import numpy as np
import pandas as pd

from tests.helpers import FIXTURES

VERSION_1 = sorted((FIXTURES / "v1").glob("*.safetensors"))


def attributes(model):
    """Every public fitted attribute that is plain data, as JSON holds it."""
    found = {}
    for name in dir(model):
        value = getattr(model, name, None) if name.endswith("_") and name[0] != "_" else None
        if isinstance(value, str | int | float | list | np.ndarray):
            found[name] = np.asarray(value).tolist()
    return found


def rows_for(model):
    """The rows that the fixtures' expected results are for."""
    rows = json.loads((FIXTURES / "v1" / "rows.json").read_text(encoding="utf-8"))
    return (
        pd.DataFrame(rows["frame"])
        if hasattr(model, "feature_names_in_")
        else np.array(rows["matrix"], float)
    )
