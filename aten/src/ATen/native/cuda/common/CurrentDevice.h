#pragma once

#include <ATen/cuda/jit/KernelCache.h>
#include <ATen/native/cuda/common/Card.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>

namespace at::inline sconce::native::cuda {

/// Carries out a policy's plans.
struct CurrentDevice {
  template <class Variant, class Args>
  void launch(const Variant& variant, const LaunchConfig& config, const Args& args) const {
    c10::cuda::launch(at::cuda::jit::get_kernel(index, variant), config, args);
  }

  static DataPtr workspace(int64_t count, size_t bytes_each) {
    return c10::cuda::CUDACachingAllocator::get()->allocate(count * bytes_each);
  }

  DeviceIndex index = c10::cuda::current_device();
  const cudaDeviceProp& properties = c10::cuda::device_properties(index);
  Card card{properties.multiProcessorCount, properties.major >= 9};
};

}  // namespace at::inline sconce::native::cuda
