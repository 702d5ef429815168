import numpy as np
import pytest

from simstudy import dgp
from simstudy.core.streams import Consecutive, Generators, stream
from simstudy.dgp import normals

KEY = stream(7, "process", "")


def new_generators(replicates, key=KEY):
    key = np.array(key, np.uint64)
    return [
        np.random.Generator(np.random.Philox(key=key, counter=[0, 0, 0, r])) for r in replicates
    ]


@pytest.mark.parametrize("key", [KEY, (0, 0), (2**64 - 1, 2**63)])
@pytest.mark.parametrize("size", [0, 1, 3, 4, 5, 255, 256, 257, 3000])
def test_the_draws_are_numpys_and_the_generators_go_on_from_them(key, size):
    replicates = range(2**32 - 100, 2**32 + 100)
    ours, theirs = Consecutive(Generators(), key, replicates), new_generators(replicates, key)
    for _ in range(2):
        expected = np.array([rng.standard_normal(size) for rng in theirs])
        assert normals.draw(ours, size).tobytes() == expected.tobytes()
    assert [rng.random() for rng in ours] == [rng.random() for rng in theirs]


@pytest.mark.parametrize(
    "process",
    [
        dgp.random_walk,
        dgp.white_noise.using(mean=1, sigma=2),
        dgp.walk_plus_noise,
        dgp.ar.using(phi=0.9),
        dgp.random_walk.using(innovations="t5"),
        dgp.random_walk.using(innovations=dgp.GARCH()),
        dgp.random_walk.using(innovations=dgp.VarianceBreak(3)),
    ],
    ids=repr,
)
def test_a_process_gives_the_same_rows_as_from_generators(process):
    replicates = range(5, 1205)
    drawn = process(Consecutive(Generators(), KEY, replicates), n=30)
    assert drawn.tobytes() == process(new_generators(replicates), n=30).tobytes()


@pytest.mark.parametrize("process", [dgp.random_walk, dgp.ar.using(phi=0.9)], ids=repr)
def test_a_large_batch_of_normal_shocks_moves_no_generator(process):
    rngs = Consecutive(Generators(), KEY, range(1200))
    process(rngs, n=30)
    assert rngs.untouched


def test_generators_that_were_drawn_from_are_not_started_again():
    ours, theirs = Consecutive(Generators(), KEY, range(1200)), new_generators(range(1200))
    for rngs in (ours, theirs):
        rngs[3].random()
    assert np.array_equal(dgp.white_noise(ours, n=5), dgp.white_noise(theirs, n=5))


def test_slices_draw_for_their_own_replicates_alone():
    ours, theirs = Consecutive(Generators(), KEY, range(9, 1209)), new_generators(range(9, 1209))
    for part in (slice(100, 300), slice(250, None), slice(7, 3), slice(None, None, -2), slice(20)):
        expected = dgp.white_noise(theirs[part][1:], n=5)
        assert np.array_equal(dgp.white_noise(ours[part][1:], n=5), expected)
    assert ours[200:400][-1].random() == theirs[399].random()
