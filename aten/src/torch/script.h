#pragma once

// PyTorch's also brings in TorchScript. Extensions mostly include it to register operators.
#include <torch/all.h>
