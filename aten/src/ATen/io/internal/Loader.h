#pragma once

#include <ATen/io/internal/Transfer.h>

namespace at::inline sconce::io {

/// Brings the bytes of one load to a device, by one route and with one count of progress.
class Loader {
 public:
  Loader(Device device, const LoadOptions& options, int64_t total_bytes,
         const std::function<bool()>& waits_for_disk);

  /// No piece is empty. They are in place when it returns.
  void read(const InputFile& file, ArrayRef<Piece> pieces);
  /// Counts bytes that came another way.
  void advance(int64_t bytes);

 private:
  Device device_;
  const LoadOptions& options_;
  Route route_;
  int64_t total_;
  int64_t done_ = 0;
};

}  // namespace at::inline sconce::io
