#pragma once

#include <ATen/CPUGeneratorImpl.h>
#include <c10/core/detail/DeviceBackend.h>

#include <atomic>

namespace at::cuda::inline sconce {
struct NVRTC;
}

namespace at::inline sconce {

/// Switches for the whole process. All start off, TF32 in convolution included.
class TORCH_API Context {
 public:
  static bool hasCUDA() noexcept { return c10::detail::has_cuda_device(); }
  /// NVRTC and the driver's module functions, loaded on first use.
  static const cuda::NVRTC& getNVRTC();
  /// What a random op on `device` draws from unless it is given a generator.
  static const Generator& defaultGenerator(Device device);

  bool benchmarkCuDNN() const noexcept { return benchmark_cudnn_; }
  void setBenchmarkCuDNN(bool on) noexcept { benchmark_cudnn_ = on; }
  bool benchmarkCuBLAS() const noexcept { return benchmark_cublas_; }
  void setBenchmarkCuBLAS(bool on) noexcept { benchmark_cublas_ = on; }
  bool deterministicCuDNN() const noexcept { return deterministic_cudnn_; }
  void setDeterministicCuDNN(bool on) noexcept { deterministic_cudnn_ = on; }
  bool deterministicAlgorithms() const noexcept { return deterministic_; }
  bool deterministicAlgorithmsWarnOnly() const noexcept { return deterministic_warn_only_; }
  void setDeterministicAlgorithms(bool on, bool warn_only = false) noexcept {
    deterministic_ = on;
    deterministic_warn_only_ = warn_only;
  }
  /// Throws, or only warns, if deterministic algorithms were asked for.
  void alertNotDeterministic(std::string_view caller) const;
  bool allowTF32CuDNN() const noexcept { return tf32_cudnn_; }
  void setAllowTF32CuDNN(bool on) noexcept { tf32_cudnn_ = on; }
  bool allowTF32CuBLAS() const noexcept { return tf32_cublas_; }
  void setAllowTF32CuBLAS(bool on) noexcept { tf32_cublas_ = on; }

 private:
  std::atomic<bool> benchmark_cudnn_ = false;
  std::atomic<bool> benchmark_cublas_ = false;
  std::atomic<bool> deterministic_cudnn_ = false;
  std::atomic<bool> deterministic_ = false;
  std::atomic<bool> deterministic_warn_only_ = false;
  std::atomic<bool> tf32_cudnn_ = false;
  std::atomic<bool> tf32_cublas_ = false;
};

TORCH_API Context& globalContext() noexcept;

inline bool hasCUDA() noexcept { return Context::hasCUDA(); }

/// Seeds each device's default generator. Waits for a GPU on which a graph has captured a draw.
TORCH_API void manual_seed(uint64_t seed);

}  // namespace at::inline sconce
