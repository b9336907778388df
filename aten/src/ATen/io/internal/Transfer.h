#pragma once

#include <ATen/io/Safetensors.h>
#include <ATen/io/internal/File.h>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <vector>

namespace at::inline sconce::io {

/// A range of a file and the memory that it goes to.
struct Piece {
  int64_t offset = 0;
  int64_t size = 0;
  std::byte* destination = nullptr;

  int64_t end() const { return offset + size; }
};

/// A run of one file's tensor data, on its way to a device.
struct Transfer {
  const InputFile& file;
  std::vector<Piece> pieces;             // At least one; none is empty, and each adjoins the next.
  std::function<void(int64_t)> advance;  // Takes the number of bytes that have just been read.

  /// Calls visit(begin, end) for consecutive ranges of at most `size` bytes that cover the data.
  template <class Visit>
  void for_each_window(int64_t size, Visit visit) const {
    const int64_t end = pieces.back().end();
    for (int64_t begin = pieces.front().offset; begin < end; begin += size) {
      visit(begin, std::min(begin + size, end));
    }
  }

  /// Calls visit(piece) for the part of each piece that lies in [begin, end) of the file.
  template <class Visit>
  void for_each_piece(int64_t begin, int64_t end, Visit visit) const {
    auto piece = std::ranges::upper_bound(pieces, begin, {}, &Piece::end);
    for (; piece != pieces.end() && piece->offset < end; ++piece) {
      const int64_t first = std::max(begin, piece->offset);
      visit(Piece{first, std::min(end, piece->end()) - first,
                  piece->destination + (first - piece->offset)});
    }
  }
};

/// The least that is worth a thread of its own.
constexpr int64_t kBytesPerReader = 1 << 20;

/// Returns why cuFile was not used, or an empty string if it was. `route` is not Automatic.
std::string transfer_to_gpu(const Transfer& transfer, Device device, Route route);

}  // namespace at::inline sconce::io
