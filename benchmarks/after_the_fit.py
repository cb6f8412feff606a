"""What it costs to explain, export and take apart a fitted model, on one core."""

import io
import pickle
from collections import deque
from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn import ensemble

import arrayboost as ab

from .data import read, usual_split
from .ratios import Ratio, measure_all
from .reading import lightgbm, stumps


def measure(folder):
    if not folder:
        return []
    return measure_all([*of_stumps(folder), *of_a_forest(folder), *of_a_regressor(folder)])


def of_stumps(folder):
    frame, y = read(folder, "spambase")
    X = frame.to_numpy()
    model, peer = stumps(200).fit(X, y), ensemble.AdaBoostClassifier(n_estimators=200).fit(X, y)
    explain = partial(lightgbm().set_params(n_estimators=200).fit(X, y).predict, pred_contrib=True)
    job = "`contributions` of 200 stumps, on spambase"
    yield Ratio(job, partial(model.contributions, X), "LightGBM", partial(explain, X))
    rows = scipy.sparse.csr_array(np.tile(X, (10, 1)))
    yield _beside("Their `predict`, on 46,010 rows of CSR", lambda x: x.predict(rows), model, peer)
    job = "Their `staged_predict_proba`"
    yield _beside(job, lambda x: deque(x.staged_predict_proba(X), 0), model, peer)


def of_a_forest(folder):
    import onnxruntime

    data = usual_split(folder, "letter")
    X = data.X_test.astype(np.float32)
    model, peer = (
        x.RandomForestClassifier(n_jobs=1, random_state=0).fit(data.X, data.y)
        for x in (ab, ensemble)
    )
    for rows, what in (X[:1], "one row"), (X[:1000], "1,000 rows"):
        own, other = partial(model.contributions, rows), partial(model.predict_proba, rows)
        yield Ratio(f"`contributions` of a forest on letter, {what}", own, "`predict_proba`", other)

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString(), options)
    own, other = partial(session.run, None, {"X": X}), partial(model.predict_proba, X)
    yield Ratio("Its ONNX graph, on 4,000 rows", own, "`predict_proba`", other)

    def through_a_file():
        model.save(file := io.BytesIO())
        ab.load(io.BytesIO(file.getvalue()))

    job = "Its `save` and `load`"
    yield Ratio(
        job, through_a_file, "scikit-learn's pickle", lambda: pickle.loads(pickle.dumps(peer))
    )
    yield _beside("Its `feature_importances_`", lambda x: x.feature_importances_, model, peer)
    job = "`predict` by each of its `estimators_`"
    yield _beside(job, lambda x: [tree.predict(X) for tree in x.estimators_], model, peer)


def of_a_regressor(folder):
    frame, y = read(folder, "abalone")
    X = pd.get_dummies(frame).to_numpy(float)
    model, peer = (
        x.AdaBoostRegressor(n_estimators=200, learning_rate=0.05, random_state=0).fit(X, y)
        for x in (ab, ensemble)
    )
    job = "`staged_predict` of AdaBoost.R2, 200 rounds on abalone"
    model.set_params(n_jobs=1)
    yield _beside(job, lambda x: deque(x.staged_predict(X), 0), model, peer)


def _beside(job, call, model, peer):
    return Ratio(job, partial(call, model), "scikit-learn", partial(call, peer))
