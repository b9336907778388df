#include <support/Thrown.h>
#include <support/numeric/Fixture.h>

#include <algorithm>

namespace numeric_test {
namespace {

using sconce_test::mentions;
using sconce_test::thrown;

TEST_ON_EACH_DEVICE(Normalizations);

constexpr double kEpsilon = 1e-3;

Doubles line_log_softmax(Doubles line) {
  const double largest = std::ranges::max(line);
  double sum = 0;
  for (const double value : line) sum += std::exp(value - largest);
  for (double& value : line) value = value - largest - std::log(sum);
  return line;
}

Doubles line_softmax(Doubles line) {
  line = line_log_softmax(std::move(line));
  for (double& value : line) value = std::exp(value);
  return line;
}

Doubles line_rms_norm(Doubles line) {
  double mean_square = 0;
  for (const double value : line) mean_square += value * value / static_cast<double>(line.size());
  for (double& value : line) value /= std::sqrt(mean_square + kEpsilon);
  return line;
}

Doubles line_layer_norm(Doubles line) {
  double mean = 0;
  for (const double value : line) mean += value / static_cast<double>(line.size());
  for (double& value : line) value -= mean;
  return line_rms_norm(std::move(line));
}

/// Each parameter applies to `run` consecutive values, round and round.
Doubles affine(Doubles values, const Tensor& weight, const Tensor& bias, size_t run = 1) {
  const Doubles weights = values_of(weight);
  const Doubles biases = values_of(bias);
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = values[i] * weights[i / run % weights.size()] + biases[i / run % biases.size()];
  }
  return values;
}

TEST_P(Normalizations, SoftmaxOfRowsOfEveryLength) {
  for (const int64_t length : {1, 3, 100, 101, 1001, 8192, 50'257, 100'000, 300'001}) {
    const Tensor x = random({length < 2000 ? 37 : 2, length}, at::kFloat, 100, 110);
    EXPECT_TRUE(is_close(x.softmax(1), map_lines(x, 1, line_softmax)));
  }
}

TEST_P(Normalizations, SoftmaxAlongEachDimensionInEachDtype) {
  for (const at::ScalarType dtype : {at::kHalf, at::kBFloat16, at::kDouble}) {
    const Tensor x = random({3, 150, 24}, dtype);
    for (const int64_t dim : {0, 1, 2}) {
      EXPECT_TRUE(is_close(x.softmax(dim), map_lines(x, dim, line_softmax))) << dim;
    }
  }
  for (const Tensor& x : layouts_of(random({7, 301}, at::kHalf))) {
    for (const int64_t dim : {0, 1}) {
      EXPECT_TRUE(is_close(x.log_softmax(dim, at::kFloat), map_lines(x, dim, line_log_softmax)));
    }
  }
}

TEST_P(Normalizations, SoftmaxOfMaskedAndSpoiltRows) {
  const Tensor x = at::tensor({-INFINITY, 1e30F, -INFINITY, -INFINITY, NAN, 0.F, INFINITY, 0.F});
  EXPECT_TRUE(
      is_close(x.to(GetParam()).view({4, 2}).softmax(1), {0, 1, NAN, NAN, NAN, NAN, NAN, NAN}));
}

TEST_P(Normalizations, LayerNormOfRowsOfEveryLength) {
  for (const int64_t length : {5, 100, 768, 1001, 40'000, 270'001}) {
    const Tensor x = random({length < 2000 ? 19 : 2, length}, at::kBFloat16);
    const Tensor weight = random({length}, at::kBFloat16);
    const Tensor bias = random({length}, at::kBFloat16);
    EXPECT_TRUE(is_close(at::layer_norm(x, {length}, weight, bias, kEpsilon),
                         affine(map_lines(x, 1, line_layer_norm), weight, bias)));
  }
}

TEST_P(Normalizations, LayerAndRmsNormWithOddParameters) {
  const Tensor x = random({5, 4, 64}, at::kHalf);
  const Tensor rows = x.flatten(1);
  for (const Tensor& weight : layouts_of(random({4, 64}))) {
    EXPECT_TRUE(is_close(at::rms_norm(x, {4, 64}, weight, kEpsilon),
                         affine(map_lines(rows, 1, line_rms_norm), weight, at::zeros({1}))));
  }
  EXPECT_TRUE(
      is_close(at::layer_norm(x, {4, 64}, {}, {}, kEpsilon), map_lines(rows, 1, line_layer_norm)));
}

TEST_P(Normalizations, GroupNormInEitherFormat) {
  for (const Sizes& sizes : {Sizes{2, 16, 12, 10}, {3, 6, 5, 7}}) {
    const Tensor x = random(sizes, at::kHalf);
    const Tensor weight = random({sizes[1]}, at::kHalf);
    const Tensor bias = random({sizes[1]}, at::kHalf);
    const Doubles expected = affine(map_lines(x.view({sizes[0] * 2, -1}), 1, line_layer_norm),
                                    weight, bias, sizes[2] * sizes[3]);
    for (const auto format : {at::MemoryFormat::Contiguous, at::MemoryFormat::ChannelsLast}) {
      const Tensor result = at::group_norm(x.contiguous(format), 2, weight, bias, kEpsilon);
      EXPECT_TRUE(result.is_contiguous(format));
      EXPECT_TRUE(is_close(result, expected));
    }
  }
}

TEST_P(Normalizations, BatchNormLearnsStatisticsAndThenUsesThem) {
  const Tensor x = random({5, 8, 6, 10});
  const Tensor weight = random({8});
  const Tensor bias = random({8});
  const Doubles expected =
      affine(map_lines(x.transpose(0, 1).flatten(1), 1, line_layer_norm), weight, bias, 300);
  for (const auto format : {at::MemoryFormat::Contiguous, at::MemoryFormat::ChannelsLast}) {
    const Tensor mean = at::ones({8}, options());
    const Tensor variance = at::ones({8}, options());
    const auto normalize = [&](bool training, const Tensor& means, const Tensor& variances) {
      return at::batch_norm(x.contiguous(format), weight, bias, means, variances, training, 0.5,
                            kEpsilon, true)
          .transpose(0, 1);
    };
    EXPECT_TRUE(is_close(normalize(true, mean, variance), expected));
    // Undoes the momentum and the running variance's correction.
    EXPECT_TRUE(
        is_close(normalize(false, mean * 2 - 1, (variance * 2 - 1) * (299.0 / 300)), expected));
  }
}

TEST(Normalization, NamesTheArgumentAtFault) {
  const Tensor x = at::empty({2, 6, 4}, at::TensorOptions().device(at::kMeta));
  const auto error = [](const auto& call) { return std::string(thrown<c10::Error>(call).what()); };
  EXPECT_EQ(at::layer_norm(x, {6, 4}).sizes(), x.sizes());
  EXPECT_TRUE(mentions(error([&] { at::layer_norm(x, {5}); }), {"layer_norm", "[5]", "[2, 6, 4]"}));
  EXPECT_TRUE(mentions(error([&] { at::layer_norm(x, {4}, at::ones({4})); }), {"cpu", "meta"}));
  EXPECT_TRUE(mentions(error([&] { at::group_norm(x, 4); }), {"6 channels", "4 groups"}));
  EXPECT_TRUE(mentions(error([&] { at::batch_norm(x, {}, {}, {}, {}, false, 0, 0, true); }),
                       {"running_mean"}));
}

}  // namespace
}  // namespace numeric_test
