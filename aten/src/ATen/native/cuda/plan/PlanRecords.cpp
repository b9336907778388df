#include <ATen/native/cuda/plan/PlanRecords.h>

#include <ATen/cuda/CuBLAS.h>
#include <ATen/cuda/CuDNN.h>
#include <ATen/cuda/jit/BlobStore.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/util/internal/Settings.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace at::inline sconce::native::cuda {
namespace {

using at::cuda::jit::BlobStore;

std::string disk_key(const PlanKey& key) {
  using at::cuda::CuBLASLt, at::cuda::CuDNN;
  const cudaDeviceProp& card = c10::cuda::device_properties();
  int driver_version = 0;
  C10_CUDA_DRIVER_CHECK(c10::cuda::driver().cuDriverGetVersion(&driver_version));
  return fmt::format(
      "plan 3 of a {}; {} x{}; driver {}; cuBLASLt {}; cuDNN {}; {}; {}", key.kind, card.name,
      card.multiProcessorCount, driver_version,
      CuBLASLt::library.problem() == nullptr ? at::cuda::cublaslt().cublasLtGetVersion() : 0,
      CuDNN::library.problem() == nullptr ? at::cuda::cudnn().cudnnGetVersion() : 0, key.options,
      fmt::join(key.words, " "));
}

}  // namespace

std::optional<std::string> stored_choice(const PlanKey& key) {
  return BlobStore::global().load(disk_key(key));
}

void store_choice(const PlanKey& key, const Plan& plan) {
  BlobStore::global().store(disk_key(key), plan.name);
}

void log_time(const Plan& plan, double seconds) {
  if (c10::detail::settings().log_plans)
    fmt::print(stderr, "sconce:   {:9.1f} us  {}\n", seconds * 1e6, plan.name);
}

void log_choice(const PlanKey& key, const Plan& plan) {
  if (c10::detail::settings().log_plans)
    fmt::print(stderr, "sconce: {} for {} [{}]\n", plan.name, key.kind, fmt::join(key.words, " "));
}

}  // namespace at::inline sconce::native::cuda
