"""Compiles a share of the Python rows, waits to be told, then times them.

compare.py runs several of these: they compile side by side and are timed one after another.
"""

import argparse
import importlib
import json
import re
import statistics
import sys
import time
from pathlib import Path

import torch
from registry import ROWS, Call, Row

# The same method as harness/DeviceTiming.cpp.
FLUSH_BYTES = 512 << 20
SECONDS_PER_ROW = 0.1


def seconds_to_finish(call: Call) -> float:
    start = time.perf_counter()
    call()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def samples_for(call: Call) -> range:
    """Warms the call up, and says how often it can be timed."""
    warm_up = [seconds_to_finish(call)]
    while len(warm_up) < 6 and warm_up[-1] < SECONDS_PER_ROW:
        warm_up.append(seconds_to_finish(call))
    least = 7 if min(warm_up) < SECONDS_PER_ROW else 3
    return range(min(max(int(SECONDS_PER_ROW / min(warm_up)), least), 500))


def time_latency(call: Call) -> float:
    return statistics.median(seconds_to_finish(call) for _ in samples_for(call))


def time_device(call: Call) -> float:
    flush = torch.empty(FLUSH_BYTES // 4, dtype=torch.int32, device="cuda")
    samples = samples_for(lambda: (flush.zero_(), call()))
    spans = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in samples]
    # Python queues slowly: a head start keeps the GPU from waiting between two events.
    for _ in samples:
        flush.zero_()
    for start, stop in spans:
        flush.zero_()
        start.record()
        call()
        stop.record()
    torch.cuda.synchronize()
    return float(statistics.median(start.elapsed_time(stop) for start, stop in spans)) * 1e-3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="gets the results, as Google Benchmark's JSON")
    parser.add_argument("--filter", default="")
    parser.add_argument("--share", type=int, nargs=2, default=(0, 1), metavar=("INDEX", "COUNT"))
    options = parser.parse_args()

    for module in sorted(Path(__file__).parent.glob("rows_*.py")):
        importlib.import_module(module.stem)
    index, count = options.share
    rows = [row for row in ROWS if re.search(options.filter, row.name)][index::count]
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True

    results: list[dict[str, object]] = []
    ready: list[tuple[Row, Call]] = []
    for row in rows:
        try:
            call = row.prepare()
            call()
            samples_for(call)
            ready.append((row, call))
        except Exception as error:
            results.append({"name": row.name, "side": row.side, "error_message": repr(error)})
    print("ready", flush=True)
    if not sys.stdin.readline():
        return

    for row, call in ready:
        seconds = time_device(call) if row.timing == "device" else time_latency(call)
        results.append({"name": row.name, "side": row.side, "real_time": seconds, "time_unit": "s"})
    options.output.write_text(json.dumps({"benchmarks": results}))
    print("done", flush=True)


if __name__ == "__main__":
    main()
