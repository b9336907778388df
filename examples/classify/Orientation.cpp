#include "Orientation.h"

#include <libexif/exif-data.h>

#include <algorithm>
#include <memory>
#include <new>

namespace classify {
namespace {

// From 1, for upright, to 8.
int orientation_in(std::span<const uint8_t> exif) {
  std::vector<uint8_t> block{'E', 'x', 'i', 'f', 0, 0};  // libexif wants it as a JPEG holds it
  block.insert(block.end(), exif.begin(), exif.end());
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(
      exif_data_new_from_data(block.data(), block.size()), exif_data_unref);
  if (!data) throw std::bad_alloc();
  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT) return 1;
  return exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
}

}  // namespace

Image upright(Image image, std::span<const uint8_t> exif) {
  const int code = orientation_in(exif);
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
