"""Models that can be explained, and a frame with every kind of column."""

import numpy as np
import pandas as pd

import arrayboost as ab
from arrayboost import DecisionStump, DecisionTreeRegressor
from tests.helpers import ENSEMBLES, bagged, boosted, summed, tree

ADDITIVE = {name: case for name, case in ENSEMBLES.items() if name != "r2"} | {
    "stump": (DecisionStump(), 2),
    "tree": (tree(None), 3),
    "regression-tree": (DecisionTreeRegressor(max_depth=4), 0),
    "long": (boosted(None, 150), 2),
}


GRADES = ["low", "fair", "good", "best"]


def customer_frame(n_classes=2, n_rows=400):
    generator = np.random.default_rng(0)
    plan, grade, town, day = (generator.integers(n, size=n_rows) for n in (3, 4, 70, 900))
    income = generator.normal(size=n_rows).astype(np.float32)
    X = pd.DataFrame(
        {
            "income": income,
            "<i>plan": np.array(["<b>", "$x$", "a\nb"])[plan],
            "grade": pd.Categorical.from_codes(grade, GRADES, ordered=True),
            "label": [f"town {number}" for number in town],
            "t0": pd.Timestamp("2020") + pd.to_timedelta(day, "D"),
            "wait": pd.to_timedelta(day % 7, "h"),
        }
    ).mask(generator.random((n_rows, 6)) < 0.08)
    signal = income + 2 * (plan == 0) + 2 * (grade > 1) + town % 2 * 2 + day / 300 + day % 7 / 3
    if not n_classes:
        return X, signal
    return X, np.digitize(signal, np.quantile(signal, np.arange(1, n_classes) / n_classes))


OF_CUSTOMERS = {
    "logit": (boosted(None, 40, algorithm="logit"), 2),
    "logit, many": (boosted(None, 10, algorithm="logit"), 3),
    "samme": (boosted(None, 20), 5),
    "least squares": (summed(None, 40), 0),
    "bags": (bagged(DecisionStump(max_features=2), 20), 2),
    "stump": (DecisionStump(), 2),
}


FRAMED = OF_CUSTOMERS | {
    "forest": (ab.RandomForestRegressor(3, random_state=0), 0),
    "trees": (boosted(tree()), 3),
}
