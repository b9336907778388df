#include <ATen/native/cuda/plan/Probe.h>

#include <ATen/ceil_div.h>
#include <ATen/cuda/jit/KernelCache.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/cuda/plan/DeviceViews.h>
#include <ATen/native/cuda/plan/KernelSources.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/internal/memory/StreamCache.h>
#include <c10/util/ScopeGuard.h>

#include <algorithm>
#include <array>
#include <limits>
#include <mutex>

namespace at::inline sconce::native::cuda {
namespace {

constexpr int64_t kMostCensusBlocks = 1024;
// Returning memory waits for the whole device, which less than this is not worth.
constexpr size_t kLargeScratchBytes = size_t{16} << 20;

// Nothing runs on a stream that is being captured, and any pool stream might be.
c10::cuda::CUDAStream stream_for_probes() {
  const c10::cuda::CUDAStream current = c10::cuda::getCurrentCUDAStream();
  if (!current.is_capturing()) return current;
  static std::mutex mutex;
  static std::array<CUstream, C10_COMPILE_TIME_MAX_GPUS> spares{};
  const std::scoped_lock lock(mutex);
  CUstream& spare = spares.at(current.device_index());
  if (spare == nullptr)
    C10_CUDA_DRIVER_CHECK(c10::cuda::driver().cuStreamCreate(&spare, CU_STREAM_NON_BLOCKING));
  return c10::cuda::getStreamFromExternal(spare, current.device_index());
}

Census census_of(void* elements, int64_t count, ScalarType dtype) {
  const Tensor total = at::zeros({sizeof(Census)}, options_on_device(kByte));
  const int64_t blocks = std::min(ceil_div(count, kCensusThreads), kMostCensusBlocks);
  struct TakeCensus {
    ScalarType dtype;
  };
  const auto& kernel = at::cuda::jit::get_kernel(c10::cuda::current_device(), TakeCensus{dtype},
                                                 [&] { return census_source(dtype); });
  c10::cuda::launch(
      kernel, {.grid = {static_cast<unsigned>(blocks)}, .block = {kCensusThreads}},
      CensusArgs{elements, count, largest_finite(dtype), static_cast<Census*>(raw_data(total))});
  // Not Tensor::cpu(), which would deliver a failed assertion from inside an op.
  Census census{};
  const c10::cuda::CUDAStream stream = c10::cuda::getCurrentCUDAStream();
  C10_CUDA_DRIVER_CHECK(c10::cuda::driver().cuMemcpyDtoHAsync(
      &census, reinterpret_cast<CUdeviceptr>(raw_data(total)), sizeof census, stream));
  C10_CUDA_DRIVER_CHECK(c10::cuda::driver().cuStreamSynchronize(stream));
  return census;
}

}  // namespace

void* ProbeScratch::filled(int64_t count, double value) {
  return raw_data(tensors_.emplace_back(at::full({count}, value, options_on_device(dtype_))));
}

std::optional<Census> probe(ScalarType dtype, int64_t count,
                            const std::function<void(ProbeScratch&, void* results)>& trial) {
  const at::cuda::jit::PatienceGuard no_size_decides_these(at::cuda::jit::Patience::Wait);
  const c10::cuda::CUDAStream stream = stream_for_probes();
  const bool is_spare = stream != c10::cuda::getCurrentCUDAStream();
  const c10::cuda::CUDAStreamGuard guard(stream);
  // Nothing else could use the spare stream's memory, and a capture cannot empty the cache.
  const auto give_back = c10::make_scope_exit([&] {
    if (is_spare) c10::cuda::detail::release_memory_cached_for(stream);
  });
  const c10::cuda::detail::PassingMemory second_set_of_operands(kLargeScratchBytes);
  try {
    ProbeScratch scratch(dtype);
    void* const results = scratch.filled(count, 0);
    trial(scratch, results);
    return census_of(results, count, dtype);
  } catch (const OutOfMemoryError&) {
    return std::nullopt;
  }
}

double largest_finite(ScalarType dtype) {
  return c10::detail::visit_dtype(
      dtype, []<class T>() { return static_cast<double>(std::numeric_limits<T>::max()); });
}

}  // namespace at::inline sconce::native::cuda
