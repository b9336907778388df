#include <ATen/io/internal/Transfer.h>

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <ATen/cuda/CUDAEvent.h>
#include <ATen/io/internal/CuFileTransfer.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/util/ScopeGuard.h>

#include <array>

namespace at::inline sconce::io {
namespace {

using c10::cuda::driver;

constexpr int64_t kStagingBytes = 32 << 20;

struct StagingBuffer {
  Tensor memory;
  cuda::CUDAEvent copied;
};

/// All threads fill one buffer, since a single one reads even a cached file far slower than the bus
/// takes it, while the GPU copies from the other.
void transfer_through_pinned_buffers(const Transfer& transfer, c10::cuda::CUDAStream stream) {
  std::array<StagingBuffer, 2> buffers;
  const auto drain = c10::make_scope_fail([&] { driver().cuStreamSynchronize(stream); });
  size_t turn = 0;
  transfer.for_each_window(kStagingBytes, [&](int64_t begin, int64_t end) {
    StagingBuffer& buffer = buffers[turn++ % buffers.size()];
    if (buffer.memory.defined()) {
      buffer.copied.synchronize();
    } else {
      buffer.memory = at::empty({end - begin}, TensorOptions(kByte).pinned_memory(true));
    }
    auto* const staged = static_cast<std::byte*>(buffer.memory.data_ptr());
    at::parallel_for(begin, end, kBytesPerReader, [&](int64_t first, int64_t last) {
      transfer.file.read(first, last - first, staged + (first - begin));
    });
    transfer.for_each_piece(begin, end, [&](const Piece& piece) {
      C10_CUDA_DRIVER_CHECK(driver().cuMemcpyHtoDAsync(c10::cuda::device_address(piece.destination),
                                                       staged + (piece.offset - begin), piece.size,
                                                       stream));
    });
    buffer.copied.record(stream);
    transfer.advance(end - begin);
  });
  stream.synchronize();
}

}  // namespace

std::string transfer_to_gpu(const Transfer& transfer, Device device, Route route) {
  const c10::cuda::CUDAGuard guard(device);
  const c10::cuda::CUDAStream stream = c10::cuda::getCurrentCUDAStream();
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  C10_CUDA_DRIVER_CHECK(driver().cuStreamIsCapturing(stream, &capture));
  if (capture != CU_STREAM_CAPTURE_STATUS_NONE) {
    transfer.file.refuse("a CUDA graph is being captured on the current stream");
  }
  std::string refusal;
  if (route != Route::PinnedBuffers) {
    refusal = try_cufile_transfer(transfer, stream, route);
    if (refusal.empty()) return refusal;
  }
  transfer_through_pinned_buffers(transfer, stream);
  return refusal;
}

}  // namespace at::inline sconce::io
