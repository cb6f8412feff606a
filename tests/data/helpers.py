"""Tables in pandas and Polars."""

import datetime

import numpy as np
import pandas as pd
import polars as pl

from tests.helpers import tree

START = datetime.datetime(2020, 1, 1)
GRADES = [f"grade {number}" for number in range(20)]


def columns(n_rows=200):
    """Plain lists with gaps, and a target that depends on all of them."""
    generator = np.random.default_rng(0)
    draws = generator.integers(0, 3, (7, n_rows))
    table = {
        "size": [k + 0.5 for k in draws[0].tolist()],
        "count": draws[1].tolist(),
        "colour": [["red", "green", "blue"][k] for k in draws[2]],
        "grade": [["A", "B", "C"][k] for k in draws[3]],
        "member": (draws[4] > 0).tolist(),
        "joined": [START + datetime.timedelta(days=400 * k) for k in draws[5].tolist()],
        "wait": [datetime.timedelta(hours=k) for k in draws[6].tolist()],
    }
    gaps = generator.random(draws.shape) < 0.05
    table = {
        name: [None if gap else x for x, gap in zip(values, row, strict=True)]
        for (name, values), row in zip(table.items(), gaps, strict=True)
    }
    return table, np.where((draws > 0).sum(axis=0) > 4, "yes", "no")


def table_in_pandas(table):
    return pd.DataFrame(table).astype({"grade": "category"})


def in_pandas(values, dtype=None):
    return pd.DataFrame({"c": pd.Series(values, dtype=dtype)})


def in_polars(values, dtype=None):
    return pl.DataFrame({"c": pl.Series(values, dtype=dtype)})


def a_class_a_row(frame):
    return tree(None).fit(frame, np.arange(len(frame)))
