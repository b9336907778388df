#include <ATen/io/internal/CuFileTransfer.h>

#include <ATen/cuda/CuFile.h>
#include <c10/util/ScopeGuard.h>

#include <fcntl.h>
#include <unistd.h>

namespace at::inline sconce::io {

#if SCONCE_WITH_CUFILE

namespace {

using cuda::cufile;

constexpr int64_t kBytesPerWait = 256 << 20;

void read_blocking(const Transfer& transfer, CUfileHandle_t handle, int64_t begin, int64_t end) {
  transfer.for_each_piece(begin, end, [&](const Piece& piece) {
    for (ssize_t done = 0, count = 0; done < piece.size; done += count) {
      AT_CUFILE_CHECK_BYTES(
          count = cufile().cuFileRead(handle, piece.destination, piece.size - done,
                                      piece.offset + done, done),
          1);
    }
  });
}

/// cuFile reads and writes these fields when the stream reaches the request.
struct QueuedRead {
  void* destination;
  size_t size;
  off_t file_offset;
  off_t buffer_offset = 0;
  ssize_t count = 0;
};

void read_on_stream(const Transfer& transfer, CUfileHandle_t handle, int64_t begin, int64_t end,
                    c10::cuda::CUDAStream stream) {
  std::vector<QueuedRead> reads;
  transfer.for_each_piece(begin, end, [&](const Piece& piece) {
    reads.push_back({piece.destination, static_cast<size_t>(piece.size), piece.offset});
  });
  const auto drain = c10::make_scope_fail([&] { c10::cuda::driver().cuStreamSynchronize(stream); });
  for (QueuedRead& read : reads) {
    AT_CUFILE_CHECK(cufile().cuFileReadAsync(handle, read.destination, &read.size,
                                             &read.file_offset, &read.buffer_offset, &read.count,
                                             stream));
  }
  stream.synchronize();
  for (const QueuedRead& read : reads) AT_CUFILE_CHECK_ASYNC_BYTES(read.count, read.size);
}

}  // namespace

std::string try_cufile_transfer(const Transfer& transfer, c10::cuda::CUDAStream stream,
                                Route route) {
  // Only O_DIRECT gets the path that skips host memory. Reopening the descriptor, not the name,
  // keeps to the file whose header was read.
  const std::string same_file = path_of_descriptor(transfer.file.descriptor());
  const int direct = ::open(same_file.c_str(), O_RDONLY | O_DIRECT | O_CLOEXEC);
  const auto close = c10::make_scope_exit([&] {
    if (direct >= 0) ::close(direct);
  });

  CUfileDescr_t description{};
  description.type = CU_FILE_HANDLE_TYPE_OPAQUE_FD;
  description.handle.fd = direct >= 0 ? direct : transfer.file.descriptor();
  CUfileHandle_t handle = nullptr;
  try {
    AT_CUFILE_CHECK(cufile().cuFileHandleRegister(&handle, &description));
  } catch (const c10::CUDAFatalError&) {
    throw;
  } catch (const c10::Error& refusal) {
    return refusal.what();
  }
  const auto deregister = c10::make_scope_exit([&] { cufile().cuFileHandleDeregister(handle); });

  // The tensors' blocks may still be in use by work that was queued before they were freed.
  if (route == Route::CuFile) stream.synchronize();
  transfer.for_each_window(kBytesPerWait, [&](int64_t begin, int64_t end) {
    try {
      if (route == Route::CuFile) {
        read_blocking(transfer, handle, begin, end);
      } else {
        read_on_stream(transfer, handle, begin, end, stream);
      }
    } catch (c10::Error& error) {
      TORCH_RETHROW(error, "while loading ", transfer.file.path());
    }
    transfer.advance(end - begin);
  });
  return {};
}

#else

std::string try_cufile_transfer(const Transfer&, c10::cuda::CUDAStream, Route) {
  return "Sconce was built without cuFile";
}

#endif

}  // namespace at::inline sconce::io
