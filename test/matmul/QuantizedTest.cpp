#include <matmul/PackedWeight.h>
#include <support/Thrown.h>

namespace sconce_test {
namespace {

using at::Tensor;

class Quantized : public OnEachDevice {};
SCONCE_ON_EACH_DEVICE(Quantized);

constexpr at::ScalarType kScaleDtypes[] = {at::kFloat, at::kHalf, at::kBFloat16};

// Row counts on both sides of every kernel's limit, and depths that end inside a loop's step.
TEST_P(Quantized, ProductsAreExactOnWholeNumbers) {
  struct Shape {
    int64_t columns, depth, group_size;
  };
  const Shape shapes[] = {{5, 32, 32}, {37, 192, 64}, {16, 4224, 96}, {3, 1, 0},
                          {40, 77, 0}, {33, 2192, 0}, {18, 48, 0}};
  int round = 0;
  for (const int64_t rows : {1, 7, 9, 20, 32, 33}) {
    for (const auto [columns, depth, group_size] : shapes) {
      const at::ScalarType dtype = kScaleDtypes[++round % 3];
      SCOPED_TRACE(c10::str(rows, " x ", columns, " x ", depth, " in ", dtype));
      const PackedWeight weight(columns, depth, group_size);
      const Tensor x = whole_numbers({rows, depth});
      const Tensor bias = whole_numbers({columns});
      const Tensor residual = whole_numbers({rows, columns});
      const Tensor values = weight.values.to(device());
      const Tensor scales = here(weight.scales, dtype);
      ASSERT_TRUE(is_exactly(at::dequantize_rows(values, scales), weight.exact));
      const Tensor product = x.mm(weight.exact.t());
      ASSERT_TRUE(is_exactly(at::quantized_linear(here(x, dtype), values, scales), product));
      const Tensor fused = at::quantized_linear(here(x, dtype), values, scales, here(bias, dtype),
                                                "relu", here(residual, dtype));
      // A library may round before it adds.
      ASSERT_TRUE(at::allclose(fused.cpu().to(at::kDouble), (product + bias + residual).relu(),
                               dtype == at::kFloat ? 0 : 1e-2, dtype == at::kFloat ? 0 : 0.05));
    }
  }
}

TEST_P(Quantized, OperandsMayLieAnyhow) {
  const auto shifted = [](const Tensor& tensor) {
    return at::cat({tensor.flatten().slice(0, 0, 1), tensor.flatten()})
        .slice(0, 1)
        .view(tensor.sizes());
  };
  const auto gapped = [](const Tensor& tensor) {
    return at::stack({tensor, tensor}, -1).select(-1, 0);
  };
  const auto padded = [](const Tensor& tensor) {
    return at::cat({tensor, tensor}, -1).slice(-1, 0, tensor.size(-1));
  };
  for (const int64_t group_size : {0, 32}) {
    const PackedWeight weight(6, 64, group_size);
    const Tensor x = whole_numbers({2, 3, 64});
    const Tensor bias = whole_numbers({6});
    const Tensor residual = whole_numbers({3, 1});
    const Tensor exact = at::linear(x, weight.exact, bias) + residual;
    for (Tensor (*const place)(const Tensor&) : {+shifted, +gapped, +padded}) {
      for (int moved = 0; moved < 5; ++moved) {
        Tensor given[] = {here(x, at::kHalf), weight.values.to(device()),
                          here(weight.scales, at::kHalf), here(bias, at::kHalf),
                          here(residual, at::kHalf)};
        given[moved] = place(given[moved]);
        ASSERT_LT(relative_error(at::quantized_linear(given[0], given[1], given[2], given[3],
                                                      "none", given[4]),
                                 exact),
                  1e-3)
            << moved;
      }
    }
  }
}

TEST_P(Quantized, AWideWeightIsExpandedInSlabs) {
  const int64_t columns = device().is_cpu() ? 600 : 16500;
  const PackedWeight weight(columns, 2048, 128);
  const Tensor x = at::eye(70, 2048, at::kDouble);
  const Tensor bias = whole_numbers({columns});
  const Tensor residual = whole_numbers({70, columns});
  EXPECT_TRUE(
      is_exactly(at::quantized_linear(here(x), weight.values.to(device()), here(weight.scales),
                                      here(bias), "none", here(residual)),
                 weight.exact.slice(1, 0, 70).t() + bias + residual));
}

TEST_P(Quantized, RoundingMovesAWeightByHalfAStepAtMost) {
  Tensor weight = at::randn({5, 128}) * at::tensor({1.F, 1e-3F, 300.F, 0.F, 0.F}).unsqueeze(1);
  weight[4] = 0.75;
  for (const at::ScalarType dtype : kScaleDtypes) {
    for (const int bits : {8, 4}) {
      const auto [values, scales] = at::quantize_rows(weight.to(device()), bits, 64, dtype);
      const Tensor error =
          (at::dequantize_rows(values, scales.to(at::kFloat)).cpu() - weight).abs();
      const Tensor step = weight.abs().amax(1, true) / (bits == 8 ? 127 : 7.5);
      // The largest may be cut off by the rounding of a 16-bit scale.
      EXPECT_TRUE((error <= step * (dtype == at::kFloat ? 0.501 : 0.6)).all().item<bool>())
          << dtype << bits;
    }
  }
}

TEST_P(Quantized, WhatIsNotFiniteReachesOnlyItsOwnResults) {
  Tensor weight = at::randn({4, 64});
  weight[1][40] = NAN;
  weight[2][3] = -INFINITY;
  Tensor x = at::randn({3, 64});
  x[2][63] = INFINITY;
  for (const int bits : {8, 4}) {
    const auto [values, scales] = at::quantize_rows(here(weight, at::kBFloat16), bits, 32);
    EXPECT_TRUE(at::quantized_linear(here(x, at::kBFloat16), values, scales)
                    .isfinite()
                    .cpu()
                    .equal(at::linear(x, weight).isfinite()));
  }
}

TEST_P(Quantized, EmptyOperandsGiveEmptySums) {
  for (const int bits : {8, 4}) {
    const auto product = [&](int64_t rows, int64_t columns, int64_t depth) {
      const auto [values, scales] = at::quantize_rows(here(at::ones({columns, depth})), bits);
      return at::quantized_linear(here(at::ones({rows, depth})), values, scales,
                                  here(at::ones({columns})));
    };
    EXPECT_TRUE(is_exactly(product(2, 3, 0), at::ones({2, 3})));
    EXPECT_EQ(product(0, 3, 64).sizes(), at::IntArrayRef({0, 3}));
    EXPECT_EQ(product(2, 0, 64).sizes(), at::IntArrayRef({2, 0}));
  }
}

TEST_P(Quantized, PyTorchsInt8WeightsTakeTheSameKernels) {
  const PackedWeight weight(8, 32, 0);
  const Tensor x = whole_numbers({3, 32});
  EXPECT_TRUE(is_exactly(at::_weight_int8pack_mm(here(x, at::kBFloat16), weight.values.to(device()),
                                                 here(weight.scales.flatten(), at::kBFloat16)),
                         x.mm(weight.exact.t())));
}

TEST(QuantizedErrors, NameTheCause) {
  const Tensor x = at::ones({2, 64});
  const Tensor pairs = at::ones({3, 32}, at::kByte);
  const auto fails = [](const auto& call, std::string_view cause) {
    return mentions(thrown<c10::Error>(call).what(), {cause});
  };
  for (const int64_t count : {0, 1, 3, 6, 8, 200})
    EXPECT_TRUE(fails([&] { at::quantized_linear(x, pairs, at::ones({3, count})); }, "do not fit"));
  EXPECT_TRUE(
      fails([&] { at::dequantize_rows(pairs.to(at::kChar), at::ones({2, 1})); }, "do not fit"));
  EXPECT_TRUE(fails([&] { at::dequantize_rows(x, x); }, "must be Char"));
  EXPECT_TRUE(fails([&] { at::quantized_linear(x.t(), pairs, at::ones({3, 2})); }, "cannot apply"));
  EXPECT_TRUE(
      fails([&] { at::quantized_linear(x, pairs, at::ones({3, 2}, at::kHalf)); }, "same dtype"));
  EXPECT_TRUE(fails([&] { at::quantize_rows(x, 3); }, "8 or 4"));
  EXPECT_TRUE(fails([&] { at::quantize_rows(x, 4, 96); }, "divides a row of 64"));
  EXPECT_TRUE(fails([&] { at::quantize_rows(x, 8, 0, at::kFloat8_e5m2); }, "Float8_e5m2"));
}

}  // namespace
}  // namespace sconce_test
