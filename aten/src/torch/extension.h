#pragma once

// PyTorch's also brings in pybind11. Register operators with TORCH_LIBRARY instead.
#include <torch/all.h>
