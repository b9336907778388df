#!/usr/bin/env python3
"""Times examples/classify from process start to exit, with a cold and a warm disk cache."""

import argparse
import os
import subprocess
import tempfile
import time


def seconds_to_run(command: list[str], cache: str) -> float:
    start = time.perf_counter()
    environment = os.environ | {"SCONCE_CACHE_DIR": cache}
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs=argparse.REMAINDER, help="classify and its arguments")
    command = parser.parse_args().command
    with tempfile.TemporaryDirectory() as cache:
        cold, warm = (seconds_to_run(command, cache) for _ in range(2))
    print(f"cold cache {cold:.2f} s, warm cache {warm:.2f} s")


if __name__ == "__main__":
    main()
