"""Compiles the probes and checks the straight-line code from each one's entry to its return.

Usage: inspect_success_paths.py OBJDUMP COMPILER ARGUMENT...
"""

import platform
import re
import subprocess
import sys
import tempfile

MOST_INSTRUCTIONS = 12
FEWEST_PROBES = 15
FORBIDDEN = re.compile(r"^(call|jmp|lock|xchg|syscall|mfence)")
SKIPPED = 77


def disassemble(objdump: str, compile_command: list[str]) -> str:
    # Position-independent code is the harder case: thread-local storage may cost it a call.
    flags = ["-O2", "-fPIC", "-fno-stack-protector", "-c"]
    with tempfile.NamedTemporaryFile(suffix=".o") as target:
        subprocess.run([*compile_command, *flags, "-o", target.name], check=True)
        return subprocess.check_output(
            [objdump, "-d", "--no-show-raw-insn", target.name], text=True
        )


def success_paths(listing: str) -> dict[str, list[str]]:
    paths = {}
    for name, body in re.findall(r"<(probe_\w+)>:\n(.*?)(?:\n\n|\Z)", listing, re.DOTALL):
        instructions = [line.split("\t")[1] for line in body.splitlines()]
        end = next(i for i, text in enumerate(instructions) if text.startswith("ret"))
        paths[name] = instructions[: end + 1]
    return paths


def main() -> int:
    if platform.machine() != "x86_64":
        return SKIPPED
    paths = success_paths(disassemble(sys.argv[1], sys.argv[2:]))
    passed = len(paths) >= FEWEST_PROBES
    for name, path in paths.items():
        is_clean = len(path) <= MOST_INSTRUCTIONS and not any(map(FORBIDDEN.match, path))
        print("ok  " if is_clean else "FAIL", name, "; ".join(" ".join(i.split()) for i in path))
        passed &= is_clean
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
