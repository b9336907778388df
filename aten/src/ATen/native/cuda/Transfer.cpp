#include <ATen/native/Transfer.h>

#include <c10/cuda/CUDAEvent.h>
#include <c10/cuda/CUDAFailureHooks.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDALaunch.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/PinnedAllocator.h>

namespace at::inline sconce::native::cuda {
namespace {

using c10::cuda::CUDAStream;
using c10::cuda::driver;

CUdeviceptr on_device(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

void make_wait(const CUDAStream& waiter, const CUDAStream& busy) {
  c10::cuda::CUDAEvent event;
  event.record(busy);
  event.block(waiter);
}

// Runs on the source's stream, fenced on both sides against the destination's.
void copy_between_devices(const TransferProblem& transfer, const CUDAStream& stream) {
  const CUDAStream other = c10::cuda::getCurrentCUDAStream(transfer.to_device.index());
  make_wait(stream, other);
  C10_CUDA_DRIVER_CHECK(driver().cuMemcpyAsync(on_device(transfer.to), on_device(transfer.from),
                                               transfer.bytes, stream));
  make_wait(other, stream);
}

}  // namespace

void run(const TransferProblem& transfer) {
  const CUDAStream stream = c10::cuda::getCurrentCUDAStream();
  const bool to_host = transfer.to_device.is_cpu();
  if (!to_host && !transfer.from_device.is_cpu()) return copy_between_devices(transfer, stream);

  const void* host = to_host ? transfer.to : transfer.from;
  const bool may_stay_queued = transfer.non_blocking && c10::cuda::PinnedAllocator::is_pinned(host);
  TORCH_CHECK(may_stay_queued || !c10::cuda::current_stream_is_capturing(), "a copy ",
              to_host ? "to" : "from", " the CPU waits for the GPU, which a graph cannot capture; ",
              "use pinned memory and non_blocking");
  const auto [to, from, bytes] = std::tuple(transfer.to, transfer.from, transfer.bytes);
  if (bytes != 0 && to_host) {
    C10_CUDA_DRIVER_CHECK(driver().cuMemcpyDtoHAsync(to, on_device(from), bytes, stream));
  } else if (bytes != 0) {
    C10_CUDA_DRIVER_CHECK(driver().cuMemcpyHtoDAsync(on_device(to), from, bytes, stream));
  }
  if (may_stay_queued) {
    c10::cuda::PinnedAllocator::record_use(host, stream);
    return;
  }
  // The driver has read pageable memory by the time it returns.
  if (transfer.non_blocking && !to_host) return;
  stream.synchronize();
  if (!to_host) return;
  if (!transfer.source.tickets().empty()) c10::detail::throw_if_failed(transfer.source);
  c10::cuda::detail::deliver_uncarried_failure();
}

}  // namespace at::inline sconce::native::cuda
