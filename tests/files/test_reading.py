import copy
import io
import json
import pickle
from contextlib import suppress

import numpy as np
import pytest
import safetensors.numpy

import arrayboost
import arrayboost as ab
from arrayboost import ModelBatch, load
from arrayboost._files.file_format import FORMAT, KEY, checksum
from tests.files.helpers import VERSION_1, attributes, rows_for
from tests.helpers import FIXTURES, assert_identical, boosted, output_of, smooth


def opened(file):
    with safetensors.safe_open(file, "numpy") as stored:
        return json.loads(stored.metadata()[KEY]), safetensors.numpy.load_file(file)


def forge(path, header, tensors):
    header = header | {"sha256": checksum(header["content"], tensors)}
    safetensors.numpy.save_file(tensors, path, {KEY: json.dumps(header)})


class TestBadFiles:
    GOOD = FIXTURES / "v1" / "discrete.safetensors"

    def test_cut(self, path):
        data = self.GOOD.read_bytes()
        for length in [*range(40), *range(40, len(data), 37), len(data) - 1]:
            path.write_bytes(data[:length])
            with pytest.raises(ValueError, match="cut short"):
                load(path)

    def test_altered(self, path):
        data = self.GOOD.read_bytes()
        for altered in (
            data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
            data + b"\0",
            data.replace(b"discrete", b"discreet"),
            b"\xff" + data[1:],
        ):
            path.write_bytes(altered)
            with pytest.raises(ValueError, match="altered"):
                load(path)

    @pytest.mark.parametrize(
        "data",
        [
            pickle.dumps(arrayboost.DecisionStump()),
            b"a,b\n1,2\n3,4\n",
            safetensors.numpy.save({"w": np.ones(3)}),
        ],
        ids=["pickle", "text", "safetensors"],
    )
    def test_foreign(self, path, data):
        path.write_bytes(data)
        with pytest.raises(ValueError, match="is not an arrayboost model"):
            load(path)

    def test_newer(self, path):
        header, tensors = opened(self.GOOD)
        forge(path, header | {"format": FORMAT + 1}, tensors)
        with pytest.raises(ValueError, match="newer arrayboost"):
            load(path)

    def test_absent(self, path):
        with pytest.raises(FileNotFoundError):
            load(path)

    def test_random_bytes_never_give_another_model(self, path):
        data, generator, refused = self.GOOD.read_bytes(), np.random.default_rng(0), 0
        for _ in range(400):
            altered = bytearray(data)
            altered[generator.integers(len(data))] ^= int(generator.integers(1, 256))
            path.write_bytes(altered)
            try:
                model = load(path)
            except ValueError:
                refused += 1
            else:
                assert_identical(model, load(self.GOOD))
        assert refused > 390

    @pytest.mark.filterwarnings(
        "ignore::RuntimeWarning", "ignore:X (has|does not have valid) feature names"
    )
    @pytest.mark.parametrize("file", VERSION_1, ids=lambda file: file.stem)
    def test_with_a_matching_checksum_it_is_refused_or_still_predicts(self, path, file):
        generator, (header, tensors), X = (
            np.random.default_rng(0),
            opened(file),
            rows_for(load(file)),
        )
        refused = 0
        for attempt in range(150):
            if attempt % 3:
                forge(path, header, with_a_tensor_changed(tensors, generator))
            else:
                forge(
                    path,
                    header | {"content": with_a_value_changed(header["content"], generator)},
                    tensors,
                )
            try:
                model = load(path)
            except ValueError:
                refused += 1
                continue
            with suppress(ValueError):  # it may now want other columns
                assert len(output_of(model, X)) == len(model.predict(X))
            attributes(model[0] if isinstance(model, ModelBatch) else model)
        assert refused > 50


@pytest.mark.parametrize(
    ("entries", "fault"),
    [
        ({"zoned": [0]}, "time zones"),
        ({"zoned": [3], "unzoned": [3]}, "time zones"),
        ({"unzoned": [3.0]}, "time zones"),
        ({"decimals": [1]}, "decimals"),
    ],
)
def test_zones_and_decimals_must_suit_their_columns(path, entries, fault):
    load(FIXTURES / "v3" / "frame.safetensors").save(path)
    header, tensors = opened(path)
    header["content"]["groups"][0] |= entries
    forge(path, header, tensors)
    with pytest.raises(ValueError, match=f"its {fault} do not match"):
        load(path)


def test_only_format_3_may_have_an_empty_leaf(path):
    old = FIXTURES / "v3" / "empty-leaves.safetensors"
    load(old).save(path)
    forge(path, opened(path)[0], opened(path)[1] | opened(old)[1])
    with pytest.raises(ValueError, match="a node's weight is out of range"):
        load(path)


def with_a_tensor_changed(tensors, generator):
    name = generator.choice([name for name in sorted(tensors) if tensors[name].size])
    tensor = tensors[name].copy()
    if generator.random() < 0.2:
        return tensors | {
            name: [tensor[1:], tensor[None], tensor.astype(np.float32)][generator.integers(3)]
        }
    values = (
        [np.nan, np.inf, -1.0, 0.0, 1e300]
        if tensor.dtype.kind == "f"
        else [-2, -1, 0, 1, 2, 5, 2**62]
    )
    tensor.flat[generator.integers(tensor.size)] = np.array(generator.choice(values)).astype(
        tensor.dtype
    )
    return tensors | {name: tensor}


def with_a_value_changed(content, generator):
    content = node = copy.deepcopy(content)
    while True:
        keys = list(node) if isinstance(node, dict) else range(len(node))
        key = keys[generator.integers(len(keys))]
        if not (isinstance(node[key], dict | list) and node[key]) or generator.random() < 0.2:
            node[key] = [None, -1, 0, 10**12, "real", [], {}, [[1]], 0.5][generator.integers(9)]
            return content
        node = node[key]


def test_an_open_file_must_be_binary_and_whole():
    model = boosted().fit(*smooth())
    for use in model.save, ab.load:
        with pytest.raises(TypeError, match="binary mode"):
            use(io.StringIO())
    model.save(file := io.BytesIO())
    with pytest.raises(ValueError, match="The file is cut short"):
        ab.load(io.BytesIO(file.getvalue()[:-9]))
