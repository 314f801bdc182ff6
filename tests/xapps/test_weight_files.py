"""Files of weights, as people pass them around."""

import gzip

import numpy as np

from riclab_xapps.weights import read_weights, write_weights


def test_gzipped_weights_read_like_plain_ones(tmp_path):
    plain = tmp_path / "w.safetensors"
    write_weights(plain, "ddqn", {"w": np.arange(3.0)}, recipe="")
    packed = tmp_path / "w.safetensors.gz"
    packed.write_bytes(gzip.compress(plain.read_bytes()))
    assert read_weights(packed, "ddqn", {"w": (3,)})["w"].tolist() == [0, 1, 2]
