#pragma once

// PyTorch's also brings in its archives. Use ATen/io/Safetensors.h instead.
#include <torch/types.h>
