#include "Preprocess.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace classify {
namespace {

constexpr int64_t kScaledSide = 235;  // The weights were evaluated on the central 95%.
constexpr std::array<float, 3> kMean{0.485F, 0.456F, 0.406F};
constexpr std::array<float, 3> kDeviation{0.229F, 0.224F, 0.225F};

// Pillow, which timm resizes with, rounds its weights to this many bits and each pass to bytes.
// Doing the same gives the model the very pixels that it sees under PyTorch.
constexpr int kWeightBits = 22;

/// The run of source pixels that makes one scaled pixel.
struct Taps {
  int64_t first = 0;
  std::vector<int64_t> weights;

  int64_t end() const { return first + std::ssize(weights); }

  uint8_t blend(const uint8_t* source, int64_t stride) const {
    int64_t sum = 1 << (kWeightBits - 1);
    for (const int64_t weight : weights) {
      sum += weight * *source;
      source += stride;
    }
    return std::clamp<int64_t>(sum >> kWeightBits, 0, 255);
  }
};

double catmull_rom(double distance) {
  const double x = std::abs(distance);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

/// Taps for the central kInputSide pixels of an axis, so that what is cropped is never computed.
std::vector<Taps> central_taps(int64_t length, int64_t shorter_side) {
  const int64_t scaled = kScaledSide * length / shorter_side;
  const double margin = std::nearbyint((scaled - kInputSide) / 2.0);
  const double step = static_cast<double>(length) / scaled;
  const double width = std::max(step, 1.0);  // Widening the filter keeps a reduction from aliasing.

  std::vector<Taps> axis(kInputSide);
  for (int64_t i = 0; i < kInputSide; ++i) {
    const double centre = (margin + i + 0.5) * step;
    const int64_t first = std::max<int64_t>(std::llround(centre - 2 * width), 0);
    const int64_t end = std::min<int64_t>(std::llround(centre + 2 * width), length);
    std::vector<double> weights;
    for (int64_t x = first; x < end; ++x)
      weights.push_back(catmull_rom((x + 0.5 - centre) / width));
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    axis[i].first = first;
    for (const double weight : weights) {
      axis[i].weights.push_back(std::llround(std::ldexp(weight / total, kWeightBits)));
    }
  }
  return axis;
}

}  // namespace

at::Tensor preprocess(const Image& image) {
  const int64_t shorter_side = std::min(image.width, image.height);
  const std::vector<Taps> columns = central_taps(image.width, shorter_side);
  const std::vector<Taps> rows = central_taps(image.height, shorter_side);
  const int64_t top = rows.front().first;

  at::Tensor result = at::empty({3, kInputSide, kInputSide}, at::kFloat);
  float* out = result.data_ptr<float>();
  std::vector<uint8_t> column(rows.back().end() - top);
  for (int64_t channel = 0; channel < 3; ++channel) {
    for (int64_t x = 0; x < kInputSide; ++x) {
      for (int64_t y = 0; y < std::ssize(column); ++y) {
        const int64_t pixel = (top + y) * image.width + columns[x].first;
        column[y] = columns[x].blend(&image.rgb[pixel * 3 + channel], 3);
      }
      for (int64_t y = 0; y < kInputSide; ++y) {
        const float value = rows[y].blend(&column[rows[y].first - top], 1) / 255.0F;
        out[(channel * kInputSide + y) * kInputSide + x] =
            (value - kMean[channel]) / kDeviation[channel];
      }
    }
  }
  return result;
}

}  // namespace classify
