#pragma once

#include <span>

#include "Image.h"

namespace classify {

/// Turns a photograph as its EXIF block says, since cameras store it as the sensor saw it.
/// `exif` starts at the TIFF header. A damaged one changes nothing.
Image upright(Image image, std::span<const uint8_t> exif);

}  // namespace classify
