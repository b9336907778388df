#pragma once

#include <ATen/io/internal/Transfer.h>
#include <c10/cuda/CUDAStream.h>

#include <string>

namespace at::inline sconce::io {

/// Returns why cuFile would not take the file, having read nothing, or an empty string once the
/// data is in place. A read that fails after the file was accepted throws.
std::string try_cufile_transfer(const Transfer& transfer, c10::cuda::CUDAStream stream,
                                Route route);

}  // namespace at::inline sconce::io
