import numpy as np

from dtsm_dask.counting.partitions import plan_partitions


def test_plan_partitions_splits_frequent_and_packs_rare_targets():
    frequency = np.array([30, 10, 10, 5, 3, 2])
    mask = np.ones(6, bool)
    partitions = plan_partitions(frequency, is_target=mask, is_context=mask, capacity=10)
    assert partitions.partition_counts.tolist() == [3, 1, 1, 1, 1, 1]
    assert partitions.first_partitions.tolist() == [0, 3, 4, 5, 5, 5]
