"""The data sets: made here from a seed, or read from a folder."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pandas as pd
import scipy.sparse

# How many of a real set's rows are for training, in its usual split.
TRAINING_ROWS = {"adult": 32_561, "letter": 16_000, "abalone": 3_133}


@dataclass(frozen=True)
class Split:
    X: object
    y: np.ndarray  # [row], or [model, row]
    X_test: object
    y_test: np.ndarray

    def on(self, backend):
        return replace(self, X=backend.send(self.X), X_test=backend.send(self.X_test))


@lru_cache(maxsize=1)
def synthetic(n_rows, n_features):
    """Normal float32 features. The class is the sign of up to ten of them, a square and noise."""
    generator = np.random.default_rng(0)
    X = generator.standard_normal((n_rows + _test_rows(n_features), n_features), np.float32)
    used = min(n_features, 10)
    signal = X[:, :used] @ np.linspace(1, 0.2, used) + X[:, 1] ** 2 - 1
    y = (signal + generator.standard_normal(len(X)) > 0).astype(np.int64)
    return Split(X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:])


def embeddings(n_rows, n_features, n_classes):
    """Mixtures of 32 hidden factors, plus noise. The class is the largest of the first factors."""
    generator = np.random.default_rng(0)
    hidden = generator.standard_normal((n_rows + 2000, 32), np.float32)
    X = hidden @ generator.standard_normal((32, n_features), np.float32) / 5
    X += generator.standard_normal(X.shape, np.float32)
    y = hidden[:, :n_classes].argmax(axis=1)
    return Split(X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:])


def word_counts(n_rows, n_words):
    """Sparse rows of 60 words, drawn by Zipf's law. Six of them tell one of four topics."""
    generator, n_all = np.random.default_rng(0), n_rows + 2000
    frequency = 1 / np.arange(5, n_words + 5)
    word = generator.choice(n_words, (n_all, 60), p=frequency / frequency.sum()).astype(np.int32)
    y = generator.integers(4, size=n_all)
    word[:, :6] += y[:, None] - word[:, :6] % 4
    row = np.repeat(np.arange(n_all, dtype=np.int32), 60)
    X = scipy.sparse.csr_array((np.ones(word.size), (row, word.ravel())), (n_all, n_words))
    return Split(X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:])


def with_numbers(data):
    """Synthetic data with a numeric target: a weighted sum of ten features, a square and noise."""
    generator = np.random.default_rng(1)

    def numbers(X):
        return X[:, :10] @ np.linspace(1, 0.2, 10) + X[:, 1] ** 2 + generator.normal(size=len(X))

    return Split(data.X, numbers(data.X), data.X_test, numbers(data.X_test))


@lru_cache(maxsize=1)
def many_targets(n_models, n_rows, n_features):
    """One X, and for each model the sign of its own random direction plus noise."""
    generator = np.random.default_rng(0)
    X = generator.standard_normal((n_rows + 1000, n_features), np.float32)
    signal = generator.standard_normal((n_models, n_features)) @ X.T
    Y = (signal + generator.standard_normal(signal.shape) > 0).astype(np.int64)
    return Split(X[:n_rows], Y[:, :n_rows], X[n_rows:], Y[:, n_rows:])


def read(folder, name):
    """`NAME.csv.gz` as a frame, and its `target` column."""
    frame = pd.read_csv(folder / f"{name}.csv.gz")
    return frame.drop(columns="target"), frame["target"].to_numpy()


def usual_split(folder, name, encoded=True):
    """With `encoded`, text columns are one-hot and X is an array, as scikit-learn needs."""
    X, y = read(folder, name)
    if encoded:
        X = pd.get_dummies(X).to_numpy(np.float64)
    stop = TRAINING_ROWS[name]
    return Split(X[:stop], y[:stop], X[stop:], y[stop:])


def _test_rows(n_features):
    return min(20_000, 20_000_000 // n_features)
