"""Runs the `convert` program named on the command line, for tests in a scratch folder."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path


class ConvertTest(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def convert(self, command: str, source: Path, name: str = "out.safetensors") -> Path:
        subprocess.run([sys.argv[1], command, source, self.folder / name], check=True)
        return self.folder / name

    def refusal(self, command: str, source: Path) -> str:
        arguments = [sys.argv[1], command, source, self.folder / "unused"]
        run = subprocess.run(arguments, capture_output=True, text=True)
        self.assertEqual(run.returncode, 1, run.stderr)
        self.assertIn(str(source), run.stdout)
        return run.stdout


def main() -> None:
    unittest.main(argv=sys.argv[:1])
