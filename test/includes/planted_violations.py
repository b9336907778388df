"""tools/check_includes.py on trees of one file, with one include."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TOOL = Path(__file__).resolve().parents[2] / "tools/check_includes.py"
NATIVE = "ATen/native/"
CUDA = "ATen/native/cuda/"
INTERNAL = "c10/cuda/internal/"

ALLOWED = [
    ("c10/core/A.h", "c10/util/B.h"),
    (INTERNAL + "graph/A.cpp", INTERNAL + "failure/B.h"),
    (INTERNAL + "memory/A.cpp", "c10/cuda/CUDAStream.h"),
    (CUDA + "conv/A.cpp", NATIVE + "matmul/B.h"),
    (CUDA + "cudnn/A.cpp", CUDA + "conv/B.h"),
]
REFUSED = [
    ("c10/util/A.cpp", "c10/core/B.h", "c10/util includes"),
    ("c10/core/A.cpp", "ATen/core/B.h", "of ATen/core"),
    (INTERNAL + "check/A.cpp", "c10/cuda/CUDAStream.h", "of c10/cuda's device"),
    (INTERNAL + "failure/A.cpp", INTERNAL + "graph/B.h", "of c10/cuda's graph"),
    (NATIVE + "reduce/A.cpp", NATIVE + "norm/B.h", "of norm"),
    (NATIVE + "norm/A.cpp", CUDA + "reduce/B.h", "the CUDA back end"),
    (CUDA + "norm/A.cpp", NATIVE + "cpu/reduce/B.h", "the CPU back end"),
    (CUDA + "plan/A.cpp", NATIVE + "index/B.h", "of index"),
    (NATIVE + "Stray.cpp", "vector", "Stray.cpp is in no layer"),
    ("c10/cuda/Stray.h", "vector", "Stray.h is in no layer"),
    (NATIVE + "conv/A.cpp", NATIVE + "stray/B.h", "which is in no layer"),
    ("c10/core/A.h", "c10/util/internal/B.h", "is installed"),
    ("ATen/ATen.h", "cuda_runtime.h", "part of ATen/ATen.h"),
]


def check(name, included):
    with tempfile.TemporaryDirectory() as root:
        path = Path(root, "" if name.startswith("c10/") else "aten/src", name)
        path.parent.mkdir(parents=True)
        path.write_text(f"#include <{included}>\n")
        return subprocess.run([sys.executable, TOOL, root], capture_output=True, text=True)


class CheckIncludes(unittest.TestCase):
    def test_passes_includes_that_run_down(self):
        for name, included in ALLOWED:
            with self.subTest(name=name):
                result = check(name, included)
                self.assertEqual(result.returncode, 0, result.stdout)

    def test_names_each_violation(self):
        for name, included, complaint in REFUSED:
            with self.subTest(name=name):
                result = check(name, included)
                self.assertEqual(result.returncode, 1)
                self.assertIn(complaint, result.stdout)


if __name__ == "__main__":
    unittest.main()
