// The poolings of signals and volumes, and those that give indices.

#include <support/Differential.h>
#include <support/Throws.h>
#include <support/numeric/Fixture.h>

namespace numeric_test {
namespace {

using sconce_test::check_against_float64;
using sconce_test::kFloatTypes;
using sconce_test::same;
using sconce_test::Tensors;

TEST_ON_EACH_DEVICE(PoolingOfAnyRank);

/// A view of the windows, whose elements lie along the last dimension.
Tensor windows_of(const Tensor& x, const Sizes& kernel, const Sizes& stride) {
  const int64_t rank = std::ssize(kernel);
  Sizes sizes = x.sizes().vec();
  Sizes strides = x.strides().vec();
  for (int64_t axis = 0; axis < rank; ++axis) {
    sizes.push_back(kernel[axis]);
    strides.push_back(x.stride(2 + axis));
    sizes[2 + axis] = (sizes[2 + axis] - kernel[axis]) / stride[axis] + 1;
    strides[2 + axis] *= stride[axis];
  }
  return x.as_strided(sizes, strides).flatten(2 + rank);
}

/// `pool` must give what `merge` makes of each window.
void expect_pools(const Sizes& sizes, const Sizes& kernel, const Sizes& stride,
                  Tensor (*merge)(const Tensor&),
                  const std::function<Tensor(const Tensor&)>& pool) {
  for (const at::ScalarType dtype : kFloatTypes) {
    check_against_float64(
        PoolingOfAnyRank::GetParam(), {at::randn(sizes, dtype)},
        [&](Tensors x) { return pool(x[0]); }, 1,
        [&](Tensors x) { return merge(windows_of(x[0], kernel, stride)); });
  }
}

Tensor maxima(const Tensor& windows) { return windows.amax(-1); }
Tensor means(const Tensor& windows) { return windows.mean(-1); }

TEST_P(PoolingOfAnyRank, Signals) {
  const Sizes sizes{2, 3, 40};
  expect_pools(sizes, {3}, {2}, maxima, [](auto& x) { return at::max_pool1d(x, 3, 2); });
  expect_pools(sizes, {17}, {5}, means, [](auto& x) { return at::avg_pool1d(x, 17, 5); });
  expect_pools(sizes, {8}, {8}, means, [](auto& x) { return at::adaptive_avg_pool1d(x, 5); });
  expect_pools(sizes, {40}, {1}, maxima,
               [](auto& x) { return std::get<0>(at::adaptive_max_pool1d(x, 1)); });
}

TEST_P(PoolingOfAnyRank, Volumes) {
  const Sizes sizes{2, 8, 4, 3, 10};
  const Sizes kernel{2, 3, 5};
  const Sizes stride{1, 1, 2};
  expect_pools(sizes, kernel, stride, maxima,
               [&](auto& x) { return at::max_pool3d(x, kernel, stride); });
  expect_pools(sizes, kernel, stride, means,
               [&](auto& x) { return at::avg_pool3d(x, kernel, stride); });
  expect_pools(sizes, kernel, kernel, means,
               [](auto& x) { return at::_adaptive_avg_pool3d(x, {2, 1, 2}); });
  expect_pools(sizes, {4, 3, 10}, stride, means,
               [](auto& x) { return at::adaptive_avg_pool3d(x, {1, 1, 1}); });
}

TEST_P(PoolingOfAnyRank, PaddingInDepth) {
  const Tensor x = at::tensor({-2, -4, -6}, options()).view({1, 3, 1, 1});
  const Sizes kernel{2, 1, 1};
  const Sizes padding{1, 0, 0};
  EXPECT_TRUE(is_close(at::max_pool3d(x, kernel, {}, padding), {-2, -4}));
  EXPECT_TRUE(is_close(at::avg_pool3d(x, kernel, {}, padding), {-1, -5}));
  EXPECT_TRUE(is_close(at::avg_pool3d(x, kernel, {}, padding, false, false), {-2, -5}));
  EXPECT_TRUE(is_close(at::avg_pool3d(x, kernel, {}, {0}, true, true, 4), {-1.5, -1.5}));
}

TEST_P(PoolingOfAnyRank, IndicesPointAtTheMaxima) {
  const auto expect_located = [](const Tensor& x, const std::tuple<Tensor, Tensor>& pooled,
                                 const Tensor& expected) {
    const auto& [values, indices] = pooled;
    EXPECT_TRUE(same(values, expected));
    EXPECT_TRUE(same(x.flatten(2).gather(2, indices.flatten(2)), expected.flatten(2)));
  };
  for (const at::ScalarType dtype : {at::kFloat, at::kBFloat16}) {
    for (const Tensor& x : layouts_of(random({3, 8, 6, 12}, dtype))) {
      const Tensor volume = x.view({3, 8, 2, 3, 12});
      expect_located(x, at::max_pool2d_with_indices(x, 3, 2, 1, 2), at::max_pool2d(x, 3, 2, 1, 2));
      expect_located(x, at::adaptive_max_pool2d(x, {3, 2}), at::max_pool2d(x, {2, 6}));
      expect_located(volume, at::max_pool3d_with_indices(volume, 2), at::max_pool3d(volume, 2));
      expect_located(volume, at::adaptive_max_pool3d(volume, {1, 1, 3}),
                     at::max_pool3d(volume, {2, 3, 4}));
    }
  }
}

TEST_P(PoolingOfAnyRank, TheIndexIsOfTheLastNaNOrElseTheFirstMaximum) {
  const float low = -INFINITY;
  const Tensor x =
      at::tensor({1.F, 7.F, 7.F, 7.F, NAN, 9.F, NAN, 2.F, low, low, low, low}, options())
          .view({1, -1});
  const auto [values, indices] = at::max_pool1d_with_indices(x, 4);
  EXPECT_TRUE(is_close(values, {7, NAN, low}));
  EXPECT_TRUE(is_close(indices, {1, 6, 8}));
}

TEST_P(PoolingOfAnyRank, NamesWhatIsWrong) {
  const Tensor x = random({2, 3, 4, 4});
  EXPECT_ERROR(c10::Error, at::max_pool1d(x, 2), "[C, L]", "[2, 3, 4, 4]");
  EXPECT_ERROR(c10::Error, at::max_pool3d(x, {2, 2}), "kernel_size", "[2, 2]");
  EXPECT_ERROR(c10::Error, at::avg_pool3d(x, 4, 1, 2), "larger than an input");
  EXPECT_ERROR(c10::Error, at::adaptive_max_pool2d(x, {2, -1}), "output_size", "[2, -1]");
}

}  // namespace
}  // namespace numeric_test
