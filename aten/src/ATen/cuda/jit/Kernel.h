#pragma once

#include <ATen/cuda/jit/Compiler.h>
#include <c10/core/Device.h>
#include <c10/cuda/internal/launch/CUDALaunch.h>

#include <memory>

struct CUlib_st;

namespace at::cuda::inline sconce::jit {

/// A kernel loaded on one device, ready for c10::cuda::launch().
class Kernel : public c10::cuda::KernelHandle {
 public:
  /// `device` must be current.
  static std::shared_ptr<const Kernel> load(DeviceIndex device, const KernelSource& source,
                                            const CompiledKernel& compiled);

  /// `which` is a CUfunction_attribute.
  int attribute(int which) const;

  uint64_t written_parameters = 0;  ///< As in CompiledKernel.

 private:
  struct Unload {
    void operator()(CUlib_st* library) const;
  };
  std::unique_ptr<CUlib_st, Unload> library_;
};

}  // namespace at::cuda::inline sconce::jit
