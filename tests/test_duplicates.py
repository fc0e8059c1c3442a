import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fewbench.data.own.duplicates import NEAR, THUMBNAIL, Duplicates


@given(st.integers(0, 2**32 - 1))
def test_ruling_out_by_coarse_copies_finds_what_comparing_all_does(seed):
    random, shape = np.random.default_rng(seed), (THUMBNAIL, THUMBNAIL, 3)
    base = random.integers(8, 248, shape)
    duplicates, kept = Duplicates(), {}
    duplicates.begin_class(20)
    for name in map(str, range(20)):
        image = base + random.integers(-2, 3) + random.integers(-1, 2, shape)
        near = (each for each in kept if np.square(kept[each] - image).mean() <= NEAR**2)
        first = next(near, None)
        assert duplicates.original_of(name, image.astype(np.uint8)) == first
        if first is None:
            kept[name] = image
    assert 1 < len(kept) < 20
