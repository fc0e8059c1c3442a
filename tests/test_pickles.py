import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from fewbench.data.pickles import load_pickle
from fewbench.errors import UserError

KINDS = st.sampled_from(["u1", "<i8", ">i2", "<f4", "?", "S3", "U3"])


class Call:
    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    path = tmp_path_factory.mktemp("pickles") / "data.pkl"

    def load(content, protocol=4):
        path.write_bytes(pickle.dumps(content, protocol))
        return load_pickle(path)

    return load


@given(arrays.arrays(KINDS, arrays.array_shapes(max_side=3)), st.integers(2, 5), st.data())
def test_arrays_and_scalars_come_back_as_they_were(loaded, array, protocol, data):
    array = array.transpose(data.draw(st.permutations(range(array.ndim))))
    content = [array, array.astype(object), np.int64(7), np.str_("cat"), np.str_("")]
    for ours, theirs in zip(loaded(content, protocol), content, strict=True):
        assert np.shape(ours) == np.shape(theirs) and ours.dtype.kind == theirs.dtype.kind
        assert repr(ours.tolist()) == repr(theirs.tolist())


def objects_that_deny_it():
    return Call(np.dtype, ("O8", False, True), (3, "|", None, None, None, -1, -1, 0))


def filled(*state):
    return Call(*np.zeros(0).__reduce__()[:2], (1, *state))


@pytest.mark.parametrize(
    "content",
    [
        Call(np.ndarray, ((1,), "O", bytes(8))),
        Call(np._core.numeric._frombuffer, (bytes(8), objects_that_deny_it(), (1,), "C")),
        Call(np._core.multiarray.scalar, (objects_that_deny_it(), bytes(8))),
        filled((1,), objects_that_deny_it(), False, bytes(8)),
        filled((9,), np.dtype(object), False, [None]),
        np.zeros(1, [("field", object)]),
    ],
)
def test_bytes_are_never_taken_for_the_addresses_of_objects(loaded, content):
    with pytest.raises(UserError, match="Cannot read"):
        loaded(content)
