from dtsm_dask.model.composition.registry import COMPOSITIONS, OPERANDS, list_compositions


def test_compositions_keep_documented_order():
    assert list(COMPOSITIONS)[:6] == ["chain", "add", "mult", "mixed", "mwu", "weighted-add"]


def test_compositions_use_registered_operands():
    for spec in COMPOSITIONS.values():
        assert bool(spec.rules) != bool(spec.delegates)
        assert spec.rules.keys() <= OPERANDS.keys()


def test_list_compositions_filters_by_operand():
    assert list_compositions({"matrix"}) == ["add", "mult", "mixed", "mwu"]
    assert list_compositions(OPERANDS.keys()) == list(COMPOSITIONS)
