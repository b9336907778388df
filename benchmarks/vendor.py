"""Lets both sides of a comparison run on the same libraries."""

import importlib.util
import os
from pathlib import Path


def share_vendor_libraries() -> None:
    """PyTorch's wheels bring their own cuDNN and cuBLAS: make Sconce load those too."""
    wheels = importlib.util.find_spec("nvidia")
    roots = (wheels and wheels.submodule_search_locations) or []
    folders = [str(folder) for root in roots for folder in sorted(Path(root).glob("*/lib"))]
    inherited = os.environ.get("LD_LIBRARY_PATH", "")
    os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, [*folders, inherited]))
