// The arguments at which an op's plain formula goes wrong, and which OpRows.h never samples.

#include <support/Differential.h>
#include <support/Throws.h>

namespace sconce_test {
namespace {

using at::Tensor;

constexpr double kInf = INFINITY;
constexpr double kNan = NAN;

SCONCE_ON_EACH_DEVICE(EdgeValues);

// Each element to its own precision, where close() would let a large one excuse a small one.
testing::AssertionResult each_near(const Tensor& got, const std::vector<double>& want) {
  const Tensor host = got.cpu();
  for (int64_t i = 0; i < host.numel(); ++i) {
    if (auto result = close(host[i], at::scalar_tensor(want.at(i), at::kDouble)); !result)
      return result << " at " << i;
  }
  return testing::AssertionSuccess();
}

TEST_P(EdgeValues, ActivationsNeitherOverflowNorLoseTheirTails) {
  for (const at::ScalarType dtype : {at::kFloat, at::kDouble}) {
    const Tensor x = at::tensor({-1000., -30., 30., 1000., kInf, kNan}, on(dtype));
    const double tail = std::log1p(std::exp(-30.));
    EXPECT_TRUE(each_near(at::mish(x), {0, -30 * tail, 30, 1000, kInf, kNan}));
    EXPECT_TRUE(each_near(at::log_sigmoid(x), {-1000, -30 - tail, -tail, 0, 0, kNan}));
    EXPECT_TRUE(each_near(at::relu6(x), {0, 0, 6, 6, 6, kNan}));
    EXPECT_TRUE(each_near(at::threshold(x, 30, 2), {2, 2, 2, 1000, kInf, kNan}));
  }
}

TEST_P(EdgeValues, InversesReachTheirPoles) {
  for (const at::ScalarType dtype : {at::kFloat, at::kDouble}) {
    const Tensor x = at::tensor({-1., 0., 0x1p-100, 1 - 0x1p-24, 1., 2.}, on(dtype));
    EXPECT_TRUE(each_near(x.erfinv(),
                          {-kInf, 0, 0x1p-100 * 0.886226925452758, 3.832506856900711, kInf, kNan}));
    EXPECT_TRUE(
        each_near(x.logit(), {kNan, -kInf, std::log(0x1p-100), std::log(0x1p24 - 1), kInf, kNan}));
  }
}

TEST_P(EdgeValues, BinaryOpsOfZerosAndHugeNumbers) {
  const Tensor a = at::tensor({0., 0., 0x3p100, 1000.}, on());
  const Tensor b = at::tensor({0., kNan, 0x4p100, 1000.}, on());
  EXPECT_TRUE(each_near(a.hypot(b), {0, kNan, 0x5p100, std::sqrt(2e6)}));
  EXPECT_TRUE(each_near(a.logaddexp(b), {std::log(2), kNan, 0x4p100, 1000 + std::log(2)}));
  EXPECT_TRUE(each_near(a.xlogy(b), {0, kNan, 0x3p100 * std::log(0x4p100), 1000 * std::log(1000)}));
}

TEST_P(EdgeValues, ZeroHasASign) {
  for (const at::ScalarType dtype : kFloatTypes) {
    const Tensor zeros = at::tensor({0., -0.}, on(dtype));
    EXPECT_TRUE(each_near(zeros.signbit(), {0, 1}));
    EXPECT_TRUE(each_near(at::ones_like(zeros).copysign(zeros), {1, -1}));
  }
}

TEST_P(EdgeValues, AShiftByTheWidthOrMoreLeavesOnlyTheSign) {
  for (const at::ScalarType dtype : {at::kChar, at::kInt, at::kLong}) {
    const auto width = static_cast<int>(8 * at::elementSize(dtype));
    const Tensor counts = at::tensor({width - 1, width, width + 1, 127, -1}, on(dtype));
    const Tensor x = at::full_like(counts, -5);
    EXPECT_TRUE(each_near(x.bitwise_left_shift(counts), {-std::exp2(width - 1), 0, 0, 0, 0}));
    EXPECT_TRUE(each_near(x.bitwise_right_shift(counts), {-1, -1, -1, -1, -1}));
    EXPECT_TRUE(each_near(at::bitwise_right_shift(5, counts), {0, 0, 0, 0, 0}));
  }
}

TEST_P(EdgeValues, BadArgumentsAreNamed) {
  const Tensor x = at::ones(2, on());
  EXPECT_ERROR(c10::Error, at::celu(x, 0), "celu", "alpha");
  EXPECT_ERROR(c10::Error, x.__lshift__(1), "__lshift__", "Float");
  EXPECT_ERROR(c10::Error, at::threshold(x.to(at::kChar), 0, 300), "300", "Char");
}

}  // namespace
}  // namespace sconce_test
