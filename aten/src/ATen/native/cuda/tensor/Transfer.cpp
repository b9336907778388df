#include <ATen/native/tensor/Transfer.h>

#include <c10/core/detail/TicketFlow.h>
#include <c10/cuda/CUDAEvent.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/PinnedAllocator.h>
#include <c10/cuda/detail/CUDAFailureHooks.h>
#include <c10/cuda/internal/launch/CUDALaunch.h>

namespace at::inline sconce::native::cuda {
namespace {

using c10::cuda::CUDAStream;
using c10::cuda::driver;

CUdeviceptr on_device(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

size_t bytes_of(const TransferProblem& transfer) {
  return transfer.to.numel() * transfer.to.itemsize();
}

void make_wait(const CUDAStream& waiter, const CUDAStream& busy) {
  c10::cuda::CUDAEvent event;
  event.record(busy);
  event.block(waiter);
}

// Runs on the source's stream, fenced on both sides against the destination's.
void copy_between_devices(const TransferProblem& transfer, const CUDAStream& stream) {
  const CUDAStream other = c10::cuda::getCurrentCUDAStream(transfer.to.device().index());
  make_wait(stream, other);
  C10_CUDA_DRIVER_CHECK(driver().cuMemcpyAsync(on_device(transfer.to.raw_data()),
                                               on_device(transfer.from.raw_data()),
                                               bytes_of(transfer), stream));
  make_wait(other, stream);
}

}  // namespace

void run(const TransferProblem& transfer) {
  const CUDAStream stream = c10::cuda::getCurrentCUDAStream();
  const bool is_captured = c10::cuda::detail::check_work_on(stream);
  const bool to_host = transfer.to.device().is_cpu();
  if (!to_host && !transfer.from.device().is_cpu()) return copy_between_devices(transfer, stream);

  const auto [to, from, bytes] =
      std::tuple(transfer.to.raw_data(), transfer.from.raw_data(), bytes_of(transfer));
  const void* host = to_host ? to : from;
  const bool may_stay_queued = transfer.non_blocking && c10::cuda::PinnedAllocator::is_pinned(host);
  TORCH_CHECK(may_stay_queued || !is_captured, "a copy ", to_host ? "to" : "from",
              " the CPU waits for the GPU, which a graph cannot capture; ",
              "use pinned memory and non_blocking");
  // The copy engine cannot withhold a write, but the host can wait to see whether it must.
  if (to_host && !may_stay_queued && c10::detail::begin_write(transfer.to)) {
    stream.synchronize();
    c10::detail::throw_if_withheld(transfer.to);
  }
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
  c10::detail::throw_if_failed(transfer.from);
  c10::cuda::detail::deliver_uncarried_failure();
}

}  // namespace at::inline sconce::native::cuda
