#include <matmul/Support.h>
#include <support/Thrown.h>

namespace sconce_test {
namespace {

using at::Tensor;

class EightBits : public OnEachDevice {};
SCONCE_ON_EACH_DEVICE(EightBits);

// Rows, columns and depth: cuBLASLt takes the first two.
constexpr int64_t kEightBitShapes[][3] = {
    {33, 48, 64}, {1, 16, 32}, {4, 7, 5}, {3, 16, 0}, {0, 16, 16}};

TEST_P(EightBits, IntegersSumInThirtyTwoBits) {
  for (const auto& [m, n, k] : kEightBitShapes) {
    const Tensor a = at::randint(-128, 128, {m, k}, at::kLong);
    const Tensor b = at::randint(-128, 128, {n, k}, at::kLong).t();
    for (const Tensor& right : {b, b.contiguous()}) {
      const Tensor product = at::_int_mm(here(a, at::kChar), here(right, at::kChar));
      EXPECT_EQ(product.scalar_type(), at::kInt);
      EXPECT_TRUE(is_exactly(product, a.mm(b)));
    }
  }
}

TEST_P(EightBits, FloatsAreScaledAsAWholeOrByRows) {
  for (const auto& [m, n, k] : kEightBitShapes) {
    const Tensor a = whole_numbers({m, k});
    const Tensor b = whole_numbers({n, k}).t();
    const Tensor bias = whole_numbers({n});
    for (int round = 0; round < 12; ++round) {
      const at::ScalarType dtype = kProductDtypes[round % 3];
      const Tensor scale_a =
          at::exp2(round / 3 % 2 == 0 ? whole_numbers({}) : whole_numbers({m, 1}));
      const Tensor scale_b = at::exp2(round < 6 ? whole_numbers({}) : whole_numbers({1, n}));
      const Tensor product =
          at::_scaled_mm(here(a, round % 2 == 0 ? at::kFloat8_e4m3fn : at::kFloat8_e5m2),
                         here(b, at::kFloat8_e4m3fn), here(scale_a), here(scale_b),
                         here(bias, at::kBFloat16), {}, dtype, round % 4 == 0);
      EXPECT_EQ(product.scalar_type(), dtype);
      EXPECT_TRUE(is_exactly(product, a.mm(b) * scale_a * scale_b + bias)) << m << ", " << round;
    }
  }
}

TEST_P(EightBits, OnlyAnEightBitResultIsScaledAgain) {
  const Tensor a = here(at::full({16, 16}, 3), at::kFloat8_e4m3fn);
  const auto first = [&](double scale_result, std::optional<at::ScalarType> dtype) {
    const Tensor one = here(at::ones({}));
    return at::_scaled_mm(a, a.t(), one, one, {}, one * scale_result, dtype)
        .to(at::kFloat)[0][0]
        .item<float>();
  };
  EXPECT_EQ(first(2, at::kFloat), 144);
  EXPECT_EQ(first(2, std::nullopt), 288);
  EXPECT_TRUE(std::isnan(first(4, std::nullopt)));
}

TEST(EightBitErrors, NameTheCause) {
  const Tensor a = at::ones({2, 16}).to(at::kFloat8_e4m3fn);
  const Tensor one = at::ones({});
  const auto fails = [](const auto& call, std::string_view cause) {
    return mentions(thrown<c10::Error>(call).what(), {cause});
  };
  EXPECT_TRUE(fails([&] { at::_int_mm(one, one); }, "must be Char"));
  EXPECT_TRUE(fails([&] { at::_scaled_mm(a, a, one, one); }, "cannot multiply [2, 16] by [2, 16]"));
  EXPECT_TRUE(fails([&] { at::_scaled_mm(a, a.t(), at::ones({1, 2}), one); }, "scale_a"));
  EXPECT_TRUE(fails([&] { at::_scaled_mm(a, a.t(), one, one.to(at::kDouble)); }, "scale_b"));
  EXPECT_TRUE(fails([&] { at::_scaled_mm(a, a.t(), one, one, at::ones({3})); }, "2 floats"));
}

}  // namespace
}  // namespace sconce_test
