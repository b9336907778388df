"""Writes all that the generator makes of planted.schema to the one file that is named."""

import sys
from pathlib import Path

import catalog
import generate

PARTS = ["core/InlineOperators.h", "Operators.h", "Functions.h", "NativeFunctions.h"]
PARTS += ["Operators.cpp", "Functions.cpp", "Registrations.cpp", "OutKernels.cpp"]

ops = catalog.read([Path(__file__).with_name("planted.schema")])
files = generate.files(ops, handles="planted_handles")
Path(sys.argv[1]).write_text("".join(files[part] for part in PARTS), "utf-8")
