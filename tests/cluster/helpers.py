"""A client that runs its tasks in this process, and models that a cluster takes."""

import dask
import dask.array as da
from numpy.testing import assert_array_equal

from arrayboost import DecisionStump
from arrayboost._files.plain_data import to_plain
from tests.helpers import assert_identical, tree


class InProcess:
    """A client that runs each task at once, so that many models can be compared quickly."""

    class Done:
        def __init__(self, value):
            self.value = value

        def release(self):
            del self.value

    def compute(self, tasks):
        return list(map(self.Done, dask.compute(*tasks, scheduler=dask.get)))

    def submit(self, function, *arguments, pure):
        return self.Done(function(*(x.value if isinstance(x, self.Done) else x for x in arguments)))

    def map(self, function, *lists, key):
        return [
            self.submit(function, *arguments, pure=False) for arguments in zip(*lists, strict=True)
        ]

    def gather(self, futures):
        return [future.value for future in futures]


def stump(**options):
    return DecisionStump(**{"max_bins": 8} | options)


def binned(depth=3, **options):
    return tree(depth, max_bins=8, **options)


def parted(x, sizes):
    return da.from_array(x, chunks=(sizes, *x.shape[1:]), asarray=False, name=False)


def assert_same_model(found, expected):
    assert_identical(found, expected)
    (ours, arrays), (theirs, others) = to_plain(found._fitted), to_plain(expected._fitted)
    assert ours == theirs
    for name in "models/level_shares", "models/n_rows", "models/unit":
        assert_array_equal(arrays[name], others[name], name)
