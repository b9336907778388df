#include <ATen/io/internal/Transfer.h>

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <ATen/ceil_div.h>
#include <ATen/cuda/CUDAEvent.h>
#include <ATen/io/internal/CuFileTransfer.h>
#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/util/ScopeGuard.h>

#include <array>
#include <atomic>
#include <thread>

namespace at::inline sconce::io {
namespace {

using c10::cuda::driver;

constexpr int64_t kChunkBytes = 2 << 20;
constexpr int64_t kMostReaders = 16;

/// One thread reads even a cached file far slower than the bus takes it. So each of many takes the
/// next chunk, and fills one of its two buffers while the GPU copies from the other. None waits for
/// another, which would stall them all whenever one lost its core.
class StagedTransfer {
 public:
  StagedTransfer(const Transfer& transfer, c10::cuda::CUDAStream stream)
      : transfer_(transfer),
        stream_(stream),
        end_(transfer.pieces.back().end()),
        next_(transfer.pieces.front().offset) {}

  void run() {
    const int64_t readers = std::min<int64_t>(
        {at::get_num_threads(), kMostReaders, ceil_div(end_ - next_, 2 * kChunkBytes)});
    const Tensor memory = at::empty({std::min(end_ - next_, 2 * kChunkBytes) * readers},
                                    TensorOptions(kByte).pinned_memory(true));
    auto* const buffers = static_cast<std::byte*>(memory.data_ptr());
    const auto drain = c10::make_scope_fail([&] { driver().cuStreamSynchronize(stream_); });
    at::parallel_for(0, readers, 1, [&](int64_t reader, int64_t /*last*/) {
      read_chunks(buffers + reader * 2 * kChunkBytes);
    });
    report_progress();
    stream_.synchronize();
  }

 private:
  void read_chunks(std::byte* buffers) {
    const auto stop_the_others = c10::make_scope_fail([&] { next_ = end_; });
    const c10::cuda::CUDAGuard guard(stream_.device_index());
    const c10::cuda::detail::RelaxedCaptureMode relaxed;
    std::array<cuda::CUDAEvent, 2> copied;
    for (int turn = 0;; turn ^= 1) {
      const int64_t begin = next_.fetch_add(kChunkBytes);
      const int64_t end = std::min(begin + kChunkBytes, end_);
      if (begin >= end) return;
      std::byte* const staged = buffers + turn * kChunkBytes;
      copied.at(turn).synchronize();
      transfer_.file.read(begin, end - begin, staged);
      transfer_.for_each_piece(begin, end, [&](const Piece& piece) {
        C10_CUDA_DRIVER_CHECK(
            driver().cuMemcpyHtoDAsync(c10::cuda::device_address(piece.destination),
                                       staged + (piece.offset - begin), piece.size, stream_));
      });
      copied.at(turn).record(stream_);
      unreported_ += end - begin;
      if (std::this_thread::get_id() == caller_) report_progress();
    }
  }

  void report_progress() {
    if (const int64_t bytes = unreported_.exchange(0)) transfer_.advance(bytes);
  }

  const Transfer& transfer_;
  const c10::cuda::CUDAStream stream_;
  const std::thread::id caller_ = std::this_thread::get_id();
  const int64_t end_;
  std::atomic<int64_t> next_;
  std::atomic<int64_t> unreported_ = 0;
};

}  // namespace

std::string transfer_to_gpu(const Transfer& transfer, Device device, Route route) {
  const c10::cuda::CUDAGuard guard(device);
  const c10::cuda::CUDAStream stream = c10::cuda::getCurrentCUDAStream();
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  C10_CUDA_DRIVER_CHECK(driver().cuStreamIsCapturing(stream, &capture));
  if (capture != CU_STREAM_CAPTURE_STATUS_NONE) {
    transfer.file.refuse("a CUDA graph is being captured on the current stream");
  }
  // Otherwise waiting for the stream would spoil another thread's capture.
  const c10::cuda::detail::RelaxedCaptureMode relaxed;
  std::string refusal;
  if (route != Route::PinnedBuffers) {
    refusal = try_cufile_transfer(transfer, stream, route);
    if (refusal.empty()) return refusal;
  }
  StagedTransfer(transfer, stream).run();
  return refusal;
}

}  // namespace at::inline sconce::io
