#pragma once

// PyTorch's also brings in autograd and the modules of torch::nn, which Sconce does not have.
#include <ATen/Parallel.h>
#include <ATen/core/op_registration/op_registration.h>
#include <c10/core/Event.h>
#include <torch/csrc/autograd/VariableTypeUtils.h>
#include <torch/cuda.h>
#include <torch/load_library.h>
#include <torch/nn/functional.h>
#include <torch/types.h>
#include <torch/version.h>
