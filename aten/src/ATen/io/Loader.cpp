#include <ATen/io/internal/Loader.h>

#include <ATen/Parallel.h>

namespace at::inline sconce::io {
namespace {

// Starting cuFile takes 0.2 to 0.6 s, in which pinned buffers move this much from a fast disk.
constexpr int64_t kLeastBytesForCuFile = int64_t{1} << 30;
constexpr int64_t kBytesPerProgressCall = 64 << 20;

thread_local std::string fallback_reason;

void transfer_to_host(const Transfer& transfer) {
  transfer.for_each_window(kBytesPerProgressCall, [&](int64_t begin, int64_t end) {
    at::parallel_for(begin, end, kBytesPerReader, [&](int64_t first, int64_t last) {
      transfer.for_each_piece(first, last, [&](const Piece& piece) {
        transfer.file.read(piece.offset, piece.size, piece.destination);
      });
    });
    transfer.advance(end - begin);
  });
}

void fill(const Transfer& transfer, Device device, [[maybe_unused]] Route route) {
  if (device.is_cpu()) return transfer_to_host(transfer);
#if SCONCE_WITH_CUDA
  if (device.is_cuda()) {
    std::string reason = transfer_to_gpu(transfer, device, route);
    if (fallback_reason.empty()) fallback_reason = std::move(reason);
    return;
  }
#endif
  transfer.file.refuse("tensors cannot be read to the device ", device);
}

Route choose_route(Route asked, int64_t bytes, const std::function<bool()>& waits_for_disk) {
  fallback_reason.clear();
  if (asked == Route::PinnedBuffers) fallback_reason = "pinned buffers were asked for";
  if (asked != Route::Automatic) return asked;
  if (bytes < kLeastBytesForCuFile) {
    fallback_reason =
        "the checkpoint is under 1 GiB, and loads in less time than cuFile takes to start";
  } else if (!waits_for_disk()) {
    fallback_reason = "the checkpoint seems to be in the page cache, which cuFile would bypass";
  }
  return fallback_reason.empty() ? Route::CuFile : Route::PinnedBuffers;
}

}  // namespace

Loader::Loader(Device device, const LoadOptions& options, int64_t total_bytes,
               const std::function<bool()>& waits_for_disk)
    : device_(device),
      options_(options),
      route_(device.is_cuda() ? choose_route(options.route, total_bytes, waits_for_disk)
                              : options.route),
      total_(total_bytes) {}

void Loader::read(const InputFile& file, ArrayRef<Piece> pieces) {
  Transfer run{file, {}, [this](int64_t bytes) { advance(bytes); }};
  for (size_t i = 0; i < pieces.size(); ++i) {
    run.pieces.push_back(pieces[i]);
    if (i + 1 < pieces.size() && pieces[i].end() == pieces[i + 1].offset) continue;
    fill(run, device_, route_);
    run.pieces.clear();
  }
}

void Loader::advance(int64_t bytes) {
  done_ += bytes;
  if (options_.progress) options_.progress(done_, total_);
}

std::string cufile_fallback_reason() { return fallback_reason; }

}  // namespace at::inline sconce::io
