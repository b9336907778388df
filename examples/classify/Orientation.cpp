#include "Orientation.h"

#include <algorithm>

namespace classify {
namespace {

// From 1, for upright, to 8.
size_t orientation_in(std::span<const uint8_t> exif) {
  constexpr size_t kOrientationTag = 0x112;
  constexpr size_t kEntryBytes = 12;
  const auto number = [&](size_t offset, size_t bytes) {
    size_t value = 0;
    for (size_t i = 0; i < bytes && offset + bytes <= exif.size(); ++i) {
      value = value << 8 | exif[offset + (exif[0] == 'M' ? i : bytes - 1 - i)];
    }
    return value;
  };
  const size_t directory = number(4, 4);
  for (size_t i = 0; i < number(directory, 2); ++i) {
    const size_t entry = directory + 2 + i * kEntryBytes;
    if (number(entry, 2) == kOrientationTag) return number(entry + 8, 2);
  }
  return 1;
}

}  // namespace

Image upright(Image image, std::span<const uint8_t> exif) {
  const size_t code = orientation_in(exif);
  if (code < 2 || code > 8) return image;
  const bool transposed = code >= 5;
  const bool from_right = code == 2 || code == 3 || code == 7 || code == 8;
  const bool from_bottom = code == 3 || code == 4 || code == 6 || code == 7;
  Image turned{
      transposed ? image.height : image.width, transposed ? image.width : image.height, {}};
  turned.rgb.resize(image.rgb.size());
  for (int64_t y = 0; y < image.height; ++y) {
    for (int64_t x = 0; x < image.width; ++x) {
      const int64_t source = (from_bottom ? image.height - 1 - y : y) * image.width +
                             (from_right ? image.width - 1 - x : x);
      const int64_t target = transposed ? x * turned.width + y : y * turned.width + x;
      std::copy_n(&image.rgb[3 * source], 3, &turned.rgb[3 * target]);
    }
  }
  return turned;
}

}  // namespace classify
