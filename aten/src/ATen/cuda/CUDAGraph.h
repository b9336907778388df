#pragma once

// at::cuda::CUDAGraph, and what a capture needs.

#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAGuard.h>
