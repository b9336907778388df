#pragma once

// Every library's checks but NCCL's, whose header is slow to compile. See docs/errors.md.

#include <ATen/cuda/CuBLAS.h>
#include <ATen/cuda/CuDNN.h>
#include <ATen/cuda/CuFile.h>
#include <ATen/cuda/NVRTC.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDATry.h>
#include <c10/cuda/DriverAPI.h>

#define AT_CUDA_CHECK C10_CUDA_CHECK
#define AT_CUDA_DRIVER_CHECK C10_CUDA_DRIVER_CHECK
