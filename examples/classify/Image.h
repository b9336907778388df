#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace classify {

/// Rows from the top, three bytes a pixel.
struct Image {
  int64_t width = 0;
  int64_t height = 0;
  std::vector<uint8_t> rgb;
};

/// Decodes a PNG or JPEG file of at most 2^27 pixels, whatever its colour type and depth. Alpha is
/// dropped, and the picture is turned upright. Throws a c10::Error that names the file.
Image read_image(const std::string& path);

}  // namespace classify
