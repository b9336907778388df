#!/usr/bin/env python3
"""Runs clang-tidy on all that the given build folders compile, except what passed unchanged."""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIDY = "clang-tidy-19"
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "sconce-tidy"
SETTINGS = subprocess.check_output([TIDY, "--version"]) + (ROOT / ".clang-tidy").read_bytes()


def find_flags(builds: list[Path]) -> dict[Path, list[str]]:
    """Each tracked source's flags, once, even where several targets compile it."""
    tracked = subprocess.check_output(["git", "ls-files", "*.cpp"], cwd=ROOT, text=True)
    sources = {ROOT / name for name in tracked.splitlines()}
    flags: dict[Path, list[str]] = {}
    for build in builds:
        for entry in json.loads((build / "compile_commands.json").read_text()):
            words = shlex.split(entry["command"])
            if Path(entry["file"]) in sources:
                flags.setdefault(Path(entry["file"]), words[1 : words.index("-o")])
    return flags


def fingerprint(source: Path, flags: list[str]) -> str:
    preprocessor = [flag for flag in flags if not flag.startswith("-fsanitize")]
    rule = subprocess.check_output(["c++", *preprocessor, "-MM", source], text=True)
    digest = hashlib.sha256(SETTINGS + " ".join(flags).replace(str(ROOT), "").encode())
    for name in shlex.split(rule.replace("\\\n", ""))[1:]:
        digest.update(Path(name).read_bytes())
    return digest.hexdigest()


def passes(source: Path, flags: list[str]) -> bool:
    mark = PASSED / fingerprint(source, flags)
    if mark.exists():
        return True
    # The compiler's own warnings are the build's business.
    command = [TIDY, "--quiet", str(source), "--", *flags, "-w"]
    run = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if run.returncode != 0:
        print(run.stdout, flush=True)
        return False
    mark.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("builds", type=Path, nargs="+", help="folders with compile_commands.json")
    flags = find_flags(parser.parse_args().builds)
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(passes, flags.keys(), flags.values())).count(False)
    print(f"clang-tidy found fault with {failures} of {len(flags)} files.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
