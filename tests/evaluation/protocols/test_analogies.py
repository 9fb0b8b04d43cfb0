from dtsm_dask import evaluate


def test_analogies_solve_pairs_per_group(write_vectors, write_file):
    vectors_path = write_vectors(a=(1, 0, 0), b=(0, 1, 0), aa=(1, 0, 1), bb=(0, 1, 1), c=(-1, 0, 0))
    write_file("a\taa\nb\tzz/bb\n", "bats/I01 [one].txt")
    directory = write_file("a\tc\nb\tb\n", "bats/I02 [two].txt").parent
    result = evaluate(vectors_path, "analogies", directory)
    assert result.items["prediction"].tolist()[:2] == ["aa", "bb"]
    assert result.groups["coverage"].tolist() == [1, 0.5]
