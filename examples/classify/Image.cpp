#include "Image.h"

#include <c10/util/Exception.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iomanip>
#include <memory>
#include <sstream>

// clang-format off: jpeglib.h needs <cstdio> before it, and jerror.h needs jpeglib.h.
#include <jpeglib.h>
#include <jerror.h>
#include <png.h>
// clang-format on

#include "Orientation.h"

namespace classify {
namespace {

constexpr int64_t kMaxPixels = int64_t{1} << 27;
constexpr int kMaxJpegScans = 100;  // Each costs a pass over the image; encoders write about ten.

// Both libraries report errors through a callback that must not return, so ours throw.
[[noreturn]] void refuse(const void* path, const char* reason) {
  TORCH_CHECK(false, "cannot read the image ", static_cast<const char*>(path), ": ", reason);
}

Image blank_image(const std::string& path, int64_t width, int64_t height) {
  TORCH_CHECK(width * height <= kMaxPixels, "cannot read the image ", path, ": ", width, " x ",
              height, " is more than the limit of ", kMaxPixels, " pixels");
  return {width, height, std::vector<uint8_t>(width * height * 3)};
}

struct PngDecoder {
  png_structp png = nullptr;
  png_infop info = nullptr;
  ~PngDecoder() { png_destroy_read_struct(&png, &info, nullptr); }
};

// ImageMagick writes the block as text: a name, a length and then lines of hexadecimal digits.
std::vector<uint8_t> exif_in_text(png_structp png, png_infop info) {
  png_textp texts = nullptr;
  const int count = png_get_text(png, info, &texts, nullptr);
  std::vector<uint8_t> exif;
  for (const png_text& text : std::span(texts, count)) {
    if (std::strcmp(text.key, "Raw profile type exif") != 0) continue;
    std::istringstream words(text.text);
    std::string word;
    words >> word >> word;
    while (words >> std::setw(2) >> word) exif.push_back(std::strtoul(word.c_str(), nullptr, 16));
  }
  if (exif.size() > 6 && std::memcmp(exif.data(), "Exif", 4) == 0)
    exif.erase(exif.begin(), exif.begin() + 6);
  return exif;
}

Image read_png(std::FILE* file, std::string path) {
  PngDecoder decoder;
  auto& [png, info] = decoder;
  png = png_create_read_struct(
      PNG_LIBPNG_VER_STRING, path.data(),
      [](png_structp failed, const char* reason) { refuse(png_get_error_ptr(failed), reason); },
      [](png_structp, const char*) {});
  info = png_create_info_struct(png);
  if (info == nullptr) refuse(path.c_str(), "libpng did not start");
  png_set_read_fn(png, file, [](png_structp reading, png_bytep data, size_t size) {
    if (std::fread(data, 1, size, static_cast<std::FILE*>(png_get_io_ptr(reading))) != size) {
      png_error(reading, "the file is cut off");
    }
  });
  png_read_info(png, info);
  Image image = blank_image(path, png_get_image_width(png, info), png_get_image_height(png, info));

  png_set_expand(png);
  png_set_strip_16(png);
  png_set_strip_alpha(png);
  png_set_gray_to_rgb(png);
  png_set_interlace_handling(png);
  png_read_update_info(png, info);
  std::vector<png_bytep> rows(image.height);
  for (int64_t y = 0; y < image.height; ++y) rows[y] = &image.rgb[y * image.width * 3];
  png_read_image(png, rows.data());
  try {
    png_read_end(png, info);  // The EXIF block may follow the pixels.
  } catch (const c10::Error&) {
    // Ignored: the picture is whole.
  }
  png_bytep exif = nullptr;
  png_uint_32 exif_bytes = 0;
  if (png_get_eXIf_1(png, info, &exif_bytes, &exif) == 0) {
    return upright(std::move(image), exif_in_text(png, info));
  }
  return upright(std::move(image), {exif, exif_bytes});
}

[[noreturn]] void refuse_jpeg(j_common_ptr jpeg) {
  std::array<char, JMSG_LENGTH_MAX> reason{};
  jpeg->err->format_message(jpeg, reason.data());
  refuse(jpeg->client_data, reason.data());
}

// libjpeg only warns of missing or corrupt pixels, and paints them grey.
void refuse_jpeg_if_damaged(j_common_ptr jpeg, int level) {
  const int code = jpeg->err->msg_code;
  const bool harmless =
      code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR || code == JWRN_NOT_SEQUENTIAL;
  if (level < 0 && !harmless) refuse_jpeg(jpeg);
}

void limit_jpeg_scans(j_common_ptr jpeg) {
  if (reinterpret_cast<j_decompress_ptr>(jpeg)->input_scan_number > kMaxJpegScans) {
    refuse(jpeg->client_data, "it has too many progressive scans");
  }
}

// JPEG files store each ink as Adobe does: as the share of light that it lets through.
void inks_to_rgb(std::span<const uint8_t> cmyk, uint8_t* rgb) {
  for (size_t pixel = 0; pixel < cmyk.size() / 4; ++pixel) {
    for (size_t colour = 0; colour < 3; ++colour) {
      rgb[3 * pixel + colour] = (cmyk[4 * pixel + colour] * cmyk[4 * pixel + 3] + 127) / 255;
    }
  }
}

Image read_jpeg(std::FILE* file, std::string path) {
  jpeg_error_mgr errors{};
  jpeg_progress_mgr progress{};
  jpeg_decompress_struct jpeg{};
  const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> cleanup(
      &jpeg, jpeg_destroy_decompress);
  jpeg.client_data = path.data();
  jpeg.err = jpeg_std_error(&errors);
  errors.error_exit = refuse_jpeg;
  errors.emit_message = refuse_jpeg_if_damaged;
  jpeg_create_decompress(&jpeg);
  progress.progress_monitor = limit_jpeg_scans;
  jpeg.progress = &progress;
  jpeg_stdio_src(&jpeg, file);
  jpeg_save_markers(&jpeg, JPEG_APP0 + 1, 0xFFFF);
  jpeg_read_header(&jpeg, TRUE);
  Image image = blank_image(path, jpeg.image_width, jpeg.image_height);

  const bool is_cmyk = jpeg.out_color_space == JCS_CMYK;
  if (!is_cmyk) jpeg.out_color_space = JCS_RGB;
  jpeg_start_decompress(&jpeg);
  std::vector<uint8_t> inks(is_cmyk ? image.width * 4 : 0);
  for (int64_t y = 0; y < image.height; ++y) {
    uint8_t* const rgb = &image.rgb[y * image.width * 3];
    JSAMPROW row = is_cmyk ? inks.data() : rgb;
    jpeg_read_scanlines(&jpeg, &row, 1);
    inks_to_rgb(inks, rgb);
  }
  for (jpeg_saved_marker_ptr marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
    const std::span<const uint8_t> data(marker->data, marker->data_length);
    if (data.size() > 6 && std::memcmp(data.data(), "Exif", 4) == 0) {
      return upright(std::move(image), data.subspan(6));
    }
  }
  return image;
}

}  // namespace

Image read_image(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"),
                                                             std::fclose);
  if (!file) refuse(path.c_str(), std::strerror(errno));
  const int first_byte = std::fgetc(file.get());
  if (std::ferror(file.get())) refuse(path.c_str(), std::strerror(errno));
  if (first_byte != 0x89 && first_byte != 0xFF) refuse(path.c_str(), "it is neither PNG nor JPEG");
  std::ungetc(first_byte, file.get());
  return first_byte == 0x89 ? read_png(file.get(), path) : read_jpeg(file.get(), path);
}

}  // namespace classify
