import itertools

import numpy as np

from simstudy.runner.worker.batches import ByRow


def test_rows_are_the_same_from_blocks_and_from_single_replicates():
    whole = np.arange(20.0).reshape(10, 2)
    for size in range(1, 5):
        for rows in itertools.combinations([0, 1, 2, 3, 4, 5, 7, 8], size):
            data = ByRow()
            data.add_block(0, whole[:2])
            data.add_block(2, whole[2:5])
            data[5] = whole[5]
            data.add_block(7, whole[7:9])
            assert np.array_equal(data.several(rows), whole[list(rows)])
            assert data[6] is None
            assert data[9] is None
