import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import grindsense
from grindsense.core.arrays import rounded_to_bits
from grindsense.model.file import ModelFile, load_model
from grindsense.model.packing import pack, unpack

ANY = st.sampled_from(["?", "u1", "i4", "i8", "f4", "f8"]).flatmap(lambda dtype: arrays(dtype, array_shapes()))
PAIRS = st.tuples(st.integers(1, 40), st.just(2))
LINKS = arrays("i4", PAIRS) | arrays("i4", PAIRS, elements=st.integers(1 - 2**27, 2**27 - 1))


@given(ANY | LINKS)
def test_every_bit_comes_back(array):
    back = unpack(*pack(array))
    assert (back.dtype, back.shape, back.tobytes()) == (array.dtype, array.shape, array.tobytes())
    assert back.flags.writeable


@given(arrays("f4", 20))
def test_rounding_keeps_ten_bits_and_all_that_is_not_a_number(values):
    np.testing.assert_allclose(rounded_to_bits(values, 10), values, rtol=2**-10, atol=1e-40)


def test_a_force_models_file_holds_the_model_exactly_and_its_trees_in_a_third_of_the_room(force_run, force_index):
    path, model = force_index.with_name("run") / "model.grind", force_run.monitor.model
    assert load_model(path)[1].digest == ModelFile.of(model).digest
    stored = load_file(path)
    trees = [member.model for member in model.heads[0].members if member.model.kind == "trees"]
    arrays = [getattr(one, name) for one in trees for name in ("features", "thresholds", "children", "leaves")]
    keys = [key for key, tensor in ModelFile.of(model).tensors.items() if any(tensor is array for array in arrays)]
    assert 0 < sum(stored[key].nbytes for key in keys) < sum(array.nbytes for array in arrays) / 3


@pytest.mark.parametrize("packing", [["O", [9], "plain"], ["<f4", [10**12], "plain"], ["<f4", [7], "links"], 3])
def test_a_packing_that_does_not_fit_is_damage(force_run, force_index, tmp_path, packing):
    path = force_index.with_name("run") / "model.grind"
    with safe_open(path, "numpy") as file:
        header = file.metadata()
    packed = json.dumps(dict.fromkeys(json.loads(header["packed"]), packing))
    save_file(load_file(path), tmp_path / "model.grind", header | {"packed": packed})
    with pytest.raises(grindsense.GrindsenseError, match="damaged"):
        grindsense.load(tmp_path)
