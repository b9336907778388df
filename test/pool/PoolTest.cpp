#include <support/numeric/Fixture.h>

#include <algorithm>
#include <numeric>

namespace numeric_test {
namespace {

TEST_ON_EACH_DEVICE(Pooling);

/// Pools the height and then the width, as every pooling here allows. `pool_line` takes a line and
/// the axis.
Doubles pool_separably(const Tensor& x,
                       const std::function<Doubles(const Doubles&, int)>& pool_line) {
  const Doubles rows = map_lines(x, 2, [&](const Doubles& line) { return pool_line(line, 0); });
  const Tensor half_done = at::tensor(rows).view({x.size(0), x.size(1), -1, x.size(3)});
  return map_lines(half_done, 3, [&](const Doubles& line) { return pool_line(line, 1); });
}

struct Windows {
  Sizes kernel;
  Sizes stride;
  Sizes padding;
  Sizes dilation;

  /// `pad` stands for the padding; with NaN, it is left out.
  Doubles apply(const Doubles& line, int axis, double pad, double (*merge)(const Doubles&)) const {
    Doubles padded(padding[axis], pad);
    padded.insert(padded.end(), line.begin(), line.end());
    padded.resize(padded.size() + padding[axis], pad);
    Doubles results;
    for (int64_t first = 0; first + (kernel[axis] - 1) * dilation[axis] < std::ssize(padded);
         first += stride[axis]) {
      Doubles window;
      for (int64_t k = 0; k < kernel[axis]; ++k)
        window.push_back(padded[first + k * dilation[axis]]);
      std::erase_if(window, [](double value) { return std::isnan(value); });
      results.push_back(merge(window));
    }
    return results;
  }
};

double largest(const Doubles& window) { return std::ranges::max(window); }
double average(const Doubles& window) {
  return std::accumulate(window.begin(), window.end(), 0.0) / static_cast<double>(window.size());
}

template <class Pool>
void expect_in_both_formats(const Tensor& x, const Doubles& expected, const Pool& pool) {
  for (const auto format : {at::MemoryFormat::Contiguous, at::MemoryFormat::ChannelsLast}) {
    const Tensor result = pool(x.contiguous(format));
    EXPECT_TRUE(result.is_contiguous(format));
    EXPECT_TRUE(is_close(result, expected)) << format;
  }
}

TEST_P(Pooling, Maximum) {
  const Tensor x = random({2, 8, 53, 14}, at::kHalf, -9, -1);
  for (const Windows& w : {Windows{{3, 3}, {2, 2}, {1, 1}, {1, 1}},
                           {{3, 3}, {1, 3}, {0, 1}, {3, 2}},
                           {{5, 2}, {4, 1}, {2, 1}, {2, 3}}}) {
    const Doubles expected = pool_separably(
        x, [&](const Doubles& line, int axis) { return w.apply(line, axis, NAN, largest); });
    expect_in_both_formats(x, expected, [&](const Tensor& input) {
      return at::max_pool2d(input, w.kernel, w.stride, w.padding, w.dilation);
    });
  }
}

TEST_P(Pooling, AverageWithAndWithoutThePadding) {
  const Tensor x = random({3, 6, 11, 17});
  for (const Windows& w :
       {Windows{{2, 2}, {2, 2}, {1, 0}, {1, 1}}, {{3, 6}, {1, 4}, {1, 3}, {1, 1}}}) {
    for (const bool counted : {true, false}) {
      const Doubles expected = pool_separably(x, [&](const Doubles& line, int axis) {
        return w.apply(line, axis, counted ? 0 : NAN, average);
      });
      expect_in_both_formats(x, expected, [&](const Tensor& input) {
        return at::avg_pool2d(input, w.kernel, w.stride, w.padding, false, counted);
      });
    }
  }
}

TEST_P(Pooling, AdaptiveAverage) {
  const Tensor x = random({2, 8, 7, 10}, at::kBFloat16);
  for (const Sizes& size : {Sizes{1, 1}, {3, 4}, {9, 1}}) {
    const Doubles expected = pool_separably(x, [&](const Doubles& line, int axis) {
      Doubles results;
      for (int64_t i = 0, n = std::ssize(line), m = size[axis]; i < m; ++i) {
        results.push_back(
            average({line.begin() + i * n / m, line.begin() + ((i + 1) * n + m - 1) / m}));
      }
      return results;
    });
    expect_in_both_formats(
        x, expected, [&](const Tensor& input) { return at::adaptive_avg_pool2d(input, size); });
  }
}

TEST_P(Pooling, CeilModeNaNAndWindowsFarLargerThanTheImage) {
  const Tensor x = at::tensor({1.F, 2.F, NAN, 4.F, 5.F}).to(GetParam()).view({1, 1, 5});
  EXPECT_TRUE(is_close(at::max_pool2d(x, {1, 2}, {}, {0}, {1}, true), {2, NAN, 5}));
  EXPECT_TRUE(is_close(at::avg_pool2d(x, {1, 2}, {}, {0}, true), {1.5, NAN, 5}));
  EXPECT_TRUE(is_close(at::max_pool2d(x.narrow(2, 3, 2), {INT32_MAX}, {}, {INT32_MAX / 2}), {5}));
  EXPECT_THROW(at::max_pool2d(x, {2}), c10::Error);
  EXPECT_THROW(at::avg_pool2d(x, {1}, {0}), c10::Error);
}

}  // namespace
}  // namespace numeric_test
