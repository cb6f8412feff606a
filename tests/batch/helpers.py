import numpy as np
import pandas as pd

from tests.helpers import smooth


def table(n_rows, seed):
    X, y = smooth(n_rows, seed=seed)
    plans = np.array(["free", "pro", "team" if seed % 2 else "max"])[
        np.digitize(X[:, 3] ** 2, [0.3, 1])
    ]
    return pd.DataFrame({"x": X[:, 0], "plan": plans, "noise": X[:, 1]}), y
