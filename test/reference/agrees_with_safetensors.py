"""Files that the safetensors package writes load in Sconce, and the other way round."""

import json
import struct
from pathlib import Path

import numpy as np
from harness import ConvertTest, main
from safetensors import deserialize, safe_open
from safetensors.numpy import load_file, save_file

DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]
DTYPES += ["uint16", "uint32", "uint64"]
TENSORS = {name: np.arange(-50, 55, 7).reshape(3, 5).astype(name) for name in DTYPES}
TENSORS |= {
    "scalar": np.array(2.5, np.float32),
    "empty": np.zeros((0, 3), np.int64),
    'größe "重み" 🐈\n': np.arange(7, dtype=np.uint8),
}
METADATA = {"format": "pt", "ü": 'a "quoted"\tvalue'}


class Agreement(ConvertTest):
    def assert_same(self, got: dict[str, np.ndarray], want: dict[str, np.ndarray]) -> None:
        self.assertEqual(got.keys(), want.keys())
        for name, array in want.items():
            np.testing.assert_array_equal(got[name], array, name, strict=True)

    def save(self) -> Path:
        save_file(TENSORS, self.folder / "in.safetensors", METADATA)
        return self.folder / "in.safetensors"

    def test_both_directions(self) -> None:
        copy = self.convert("copy", self.save())
        self.assert_same(load_file(copy), TENSORS)
        with safe_open(copy, "np") as file:
            self.assertEqual(file.metadata(), METADATA)

    def test_values_are_understood(self) -> None:
        want = {name: array.astype(np.float64) for name, array in TENSORS.items()}
        self.assert_same(load_file(self.convert("double", self.save())), want)

    def copy_and_widen(self, header: dict, data: bytes) -> dict[str, np.ndarray]:
        """For the dtypes that NumPy lacks: checks a copy of the file, and returns it as doubles."""
        text = json.dumps(header).encode()
        original = struct.pack("<Q", len(text)) + text + data
        source = self.folder / "in.safetensors"
        source.write_bytes(original)
        copy = self.convert("copy", source).read_bytes()
        self.assertEqual(dict(deserialize(copy)), dict(deserialize(original)))
        return load_file(self.convert("double", source))

    def test_unpadded_unaligned_bfloat16(self) -> None:
        header = {
            "byte": {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]},
            "bf16": {"dtype": "BF16", "shape": [2], "data_offsets": [1, 5]},
        }
        doubles = self.copy_and_widen(header, b"\x07\xc0\x3f\x00\xc0")
        self.assertEqual(doubles["bf16"].tolist(), [1.5, -2])

    def test_eight_bit_floats(self) -> None:
        header = {
            "e4m3": {"dtype": "F8_E4M3", "shape": [2], "data_offsets": [0, 2]},
            "e5m2": {"dtype": "F8_E5M2", "shape": [2], "data_offsets": [2, 4]},
        }
        doubles = self.copy_and_widen(header, b"\x7e\xb8\x7b\xbc")
        self.assertEqual(doubles["e4m3"].tolist(), [448, -1])
        self.assertEqual(doubles["e5m2"].tolist(), [57344, -1])

    def test_reads_shards(self) -> None:
        weight_map = {name: f"part{i % 3}.safetensors" for i, name in enumerate(TENSORS)}
        for shard in set(weight_map.values()):
            save_file(
                {k: v for k, v in TENSORS.items() if weight_map[k] == shard}, self.folder / shard
            )
        index = self.folder / "model.safetensors.index.json"
        index.write_text(json.dumps({"metadata": {"total_size": 1}, "weight_map": weight_map}))
        self.assert_same(load_file(self.convert("copy", index)), TENSORS)

    def test_writes_shards(self) -> None:
        index = json.loads(
            self.convert("shard", self.save(), "m.safetensors.index.json").read_text()
        )
        shards = index["weight_map"]
        self.assertGreater(len(set(shards.values())), 2)
        self.assert_same({k: load_file(self.folder / v)[k] for k, v in shards.items()}, TENSORS)
        self.assertEqual(index["metadata"]["total_size"], sum(v.nbytes for v in TENSORS.values()))


if __name__ == "__main__":
    main()
