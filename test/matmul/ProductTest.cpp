#include <support/Thrown.h>

#include <limits>
#include <random>

#include "Support.h"

namespace sconce_test {
namespace {

using at::Tensor;

// Of [..., m, k] and [..., k, n], from elementwise ops alone.
Tensor reference_product(const Tensor& a, const Tensor& b) {
  return (a.unsqueeze(-1) * b.unsqueeze(-3)).sum(-2);
}

class Products : public OnEachDevice {
 protected:
  // The same elements of one storage, exact on the CPU and converted on the device.
  struct Operand {
    Tensor exact, actual;
  };

  Operand odd_operand(std::vector<int64_t> sizes, at::ScalarType dtype, bool writable = false) {
    const int64_t rows = sizes[1];
    const int64_t columns = sizes[2];
    const int64_t span = (rows + 3) * (columns + 3) * 2;
    const std::vector<std::vector<int64_t>> layouts = {
        {rows * columns, columns, 1},
        {rows * columns, 1, rows},
        {span, columns + 3, 1},
        {span, 1, rows + 1},
        {span, 2 * columns, 2},
        {columns, sizes[0] * columns, 1},
        {0, columns, 1},
        {span, 0, 1},
        {span, 1, 0},
        {1, 1, 1}};  // Elements share memory in these four.
    std::vector<int64_t> strides = layouts[pick(0, layouts.size() - (writable ? 5 : 1))];
    for (size_t dim = 0; dim < 3; ++dim) {
      if (sizes[dim] == 1) strides[dim] = pick(0, 99);
    }
    const Tensor storage = whole_numbers({(sizes[0] + 1) * span});
    const int64_t offset = pick(0, 1) * pick(1, 9);
    return {storage.as_strided(sizes, strides, offset),
            here(storage, dtype).clone().as_strided(sizes, strides, offset)};
  }

  static Tensor whole_storage(const Tensor& view) {
    return view.as_strided({static_cast<int64_t>(view.storage().nbytes() / view.element_size())},
                           {1}, 0);
  }

  int64_t pick(int64_t least, int64_t most) {
    return std::uniform_int_distribution(least, most)(random_);
  }
  int64_t side() { return std::array{0, 1, 1, 2, 7, 8, 16, 16, 33, 40}[pick(0, 9)]; }

  std::mt19937 random_{1};
};
SCONCE_ON_EACH_DEVICE(Products);

TEST_P(Products, AnyLayoutGivesTheReferenceAndWritesNothingElse) {
  for (int round = 0; round < 240; ++round) {
    const at::ScalarType dtype = kProductDtypes[round % std::size(kProductDtypes)];
    const int64_t batch = pick(1, 3);
    const int64_t m = side();
    const int64_t n = side();
    const int64_t k = side();
    const Operand a = odd_operand({batch, m, k}, dtype);
    const Operand b = odd_operand({batch, k, n}, dtype);
    const Operand addend = odd_operand(
        {pick(0, 1) != 0 ? batch : 1, pick(0, 1) != 0 ? m : 1, pick(0, 3) != 0 ? n : 1}, dtype);
    Operand out = odd_operand({batch, m, n}, dtype, true);
    const int64_t beta = pick(-1, 2);
    const int64_t alpha = pick(1, 2);
    SCOPED_TRACE(c10::str("round ", round, ", ", dtype, a.actual.sizes(), a.actual.strides(),
                          b.actual.sizes(), b.actual.strides(), out.actual.strides()));
    const Tensor product = reference_product(a.exact, b.exact);
    ASSERT_TRUE(is_exactly(at::bmm(a.actual, b.actual), product));
    at::baddbmm_out(out.actual, addend.actual, a.actual, b.actual, beta, alpha);
    out.exact.copy_(addend.exact * beta + product * alpha);
    ASSERT_TRUE(is_exactly(whole_storage(out.actual), whole_storage(out.exact)));
  }
}

TEST_P(Products, AFewRowsByALargeWeight) {
  const at::Tensor weight = whole_numbers({4099, 517});
  const at::Tensor placed_weight = here(weight);
  for (const int64_t rows : {2, 3, 12, 13}) {
    const at::Tensor x = whole_numbers({rows, 517});
    const at::Tensor addend = whole_numbers({rows, 4099});
    const at::Tensor exact = at::linear(x, weight);
    at::Tensor out = here(at::full_like(exact, NAN));
    EXPECT_TRUE(is_exactly(at::linear_out(out, here(x), placed_weight), exact)) << rows;
    EXPECT_TRUE(is_exactly(at::addmm(here(addend), here(x), placed_weight.t(), 3, 2),
                           3 * addend + 2 * exact))
        << rows;
  }
}

TEST_P(Products, RealValuesKeepTheirPrecision) {
  for (const auto& [dtype, limit] : {std::pair(at::kHalf, 4e-4),
                                     {at::kBFloat16, 3e-3},
                                     {at::kFloat, 2e-6},
                                     {at::kDouble, 1e-14}}) {
    const Tensor a = at::randn({40, 600}).to(dtype).to(at::kDouble);
    const Tensor b = at::randn({600, 48}).to(dtype).to(at::kDouble);
    EXPECT_LT(relative_error(here(a, dtype).mm(here(b, dtype)), reference_product(a, b)), limit)
        << dtype;
  }
}

TEST_P(Products, MatmulBroadcastsAndDropsVectorDimensions) {
  using Sizes = std::vector<int64_t>;
  for (const Sizes& left : {Sizes{5}, {3, 5}, {2, 3, 5}, {4, 1, 3, 5}, {0, 1, 3, 5}}) {
    for (const Sizes& right : {Sizes{5}, {5, 6}, {2, 5, 6}, {1, 2, 5, 1}}) {
      const Tensor a = whole_numbers(left);
      const Tensor b = whole_numbers(right);
      Tensor exact =
          reference_product(a.dim() == 1 ? a.unsqueeze(0) : a, b.dim() == 1 ? b.unsqueeze(1) : b);
      if (a.dim() == 1) exact = exact.squeeze(-2);
      if (b.dim() == 1) exact = exact.squeeze(-1);
      SCOPED_TRACE(c10::str(a.sizes(), b.sizes()));
      for (const at::ScalarType dtype : {at::kFloat, at::kLong})
        EXPECT_TRUE(is_exactly(at::matmul(here(a, dtype), here(b, dtype)), exact));
      Tensor out = here(at::empty({0}));
      EXPECT_TRUE(is_exactly(at::matmul_out(out, here(a), here(b)), exact));
      EXPECT_EQ(at::matmul(a.to(at::kMeta), b.to(at::kMeta)).sizes(), exact.sizes());
    }
  }
}

TEST_P(Products, LinearTakesAnyInputAndBias) {
  const Tensor weight = whole_numbers({24, 16});
  for (const Tensor& x : {whole_numbers({3, 4, 16}), whole_numbers({4, 3, 16}).transpose(0, 1),
                          whole_numbers({4, 16})}) {
    for (const Tensor& bias : {whole_numbers({24}), whole_numbers({1}), whole_numbers({4, 24})}) {
      const Tensor exact = reference_product(x, weight.t()) + bias;
      for (const at::ScalarType dtype : {at::kHalf, at::kFloat, at::kDouble}) {
        const auto fused = [&](const char* activation) {
          return at::fused_linear(here(x, dtype), here(weight, dtype), here(bias, dtype),
                                  activation);
        };
        EXPECT_TRUE(
            is_exactly(at::linear(here(x, dtype), here(weight, dtype), here(bias, dtype)), exact));
        EXPECT_TRUE(is_exactly(fused("relu"), exact.relu()));
        EXPECT_LT(relative_error(fused("gelu_tanh"), at::gelu(exact, "tanh")),
                  dtype == at::kHalf ? 1e-3 : 1e-5);
      }
    }
  }
}

TEST_P(Products, FusedLinearFindsAnyActivationByName) {
  for (const int64_t rows : {3, 300}) {
    const Tensor x = whole_numbers({rows, 136}) / 8;
    const Tensor weight = whole_numbers({72, 136}) / 8;
    const Tensor bias = whole_numbers({72});
    const Tensor z = whole_numbers({rows, 72});
    const Tensor sums = reference_product(x, weight.t()) + bias + z;
    for (const at::ScalarType dtype : {at::kHalf, at::kFloat, at::kDouble}) {
      for (const char* name : kActivations) {
        const Tensor y = at::fused_linear(here(x, dtype), here(weight, dtype), here(bias, dtype),
                                          name, here(z, dtype));
        EXPECT_LT(relative_error(y, activated(sums, name)), dtype == at::kHalf ? 2e-3 : 1e-5)
            << name << ", " << dtype << ", " << rows;
      }
    }
  }
}

TEST_P(Products, AnIntegerActivationSeesTheWrappedSum) {
  const Tensor x = here(at::full({1, 2}, 10), at::kChar);
  EXPECT_EQ(at::fused_linear(x, x, {}, "relu").item<int64_t>(), 0);
  EXPECT_EQ(at::fused_linear(x, x, {}, "abs").item<int64_t>(), 56);
  EXPECT_THROW(at::fused_linear(x, x, {}, "silu"), c10::Error);
}

TEST_P(Products, FusedLinearTakesAnyResidual) {
  for (const Tensor& x : {whole_numbers({3, 4, 16}), whole_numbers({4, 3, 16}).transpose(0, 1),
                          whole_numbers({4, 16}), whole_numbers({4, 0})}) {
    for (const int64_t n : {24, 1}) {
      const Tensor weight = whole_numbers({n, x.size(-1)});
      const Tensor product = at::matmul(x, weight.t());
      const Tensor dense = whole_numbers(product.sizes());
      for (const Tensor& bias : {Tensor(), whole_numbers({n}), whole_numbers({4, n})}) {
        for (const Tensor& z : {dense, dense.transpose(0, -1).contiguous().transpose(0, -1),
                                whole_numbers({n}), whole_numbers({4, 1}), dense.sum()}) {
          SCOPED_TRACE(c10::str(x.sizes(), n, z.sizes(), z.strides()));
          const Tensor exact = (bias.defined() ? product + bias + z : product + z).relu();
          for (const at::ScalarType dtype : {at::kHalf, at::kFloat}) {
            EXPECT_TRUE(is_exactly(
                at::fused_linear(here(x, dtype), here(weight, dtype),
                                 bias.defined() ? here(bias, dtype) : bias, "relu", here(z, dtype)),
                exact));
          }
        }
      }
    }
  }
}

TEST_P(Products, LinearOfAVectorTakesABiasOfOneRow) {
  const Tensor x = whole_numbers({1, 2});
  const Tensor weight = whole_numbers({3, 2});
  const Tensor bias = whole_numbers({1, 3});
  EXPECT_TRUE(is_exactly(at::linear(here(x[0]), here(weight), here(bias)),
                         (reference_product(x, weight.t()) + bias)[0]));
}

TEST_P(Products, AddmmInPlaceAccumulates) {
  const Tensor a = whole_numbers({9, 5});
  const Tensor b = whole_numbers({5, 7});
  for (const Tensor& start : {whole_numbers({9, 7}), whole_numbers({7, 9}).t()}) {
    EXPECT_TRUE(is_exactly(here(start).addmm_(here(a), here(b), 2, 3),
                           start * 2 + reference_product(a, b) * 3));
  }
}

TEST_P(Products, AFactorOfZeroHidesNaN) {
  const Tensor nan = here(at::full({4, 4}, std::numeric_limits<double>::quiet_NaN()));
  const Tensor x = whole_numbers({4, 4});
  EXPECT_TRUE(is_exactly(at::addmm(nan, here(x), here(x), 0, 1), reference_product(x, x)));
  EXPECT_TRUE(is_exactly(at::addmm(here(x), nan, nan, 1, 0), x));
  Tensor out = nan[0].clone();
  EXPECT_TRUE(is_exactly(at::mv_out(out, here(x), here(x[1])), (x * x[1]).sum(1)));
}

TEST_P(Products, ReluLetsNaNThroughAtAnySizeAndStride) {
  for (const at::ScalarType dtype : {at::kHalf, at::kBFloat16, at::kFloat}) {
    for (const int64_t side : {40, 131}) {
      for (const int64_t gap : {0, 1, 2}) {
        const auto ones = [&] { return here(at::ones({side, side + gap}), dtype).slice(1, gap); };
        const Tensor x = ones();
        x[0][0].fill_(NAN);
        x[-1][-1].fill_(NAN);
        const Tensor y = at::fused_linear(x, ones(), ones()[0], "relu");
        EXPECT_EQ(y.isnan().sum().item<int64_t>(), 2 * side)
            << dtype << ", " << side << ", " << gap;
      }
    }
  }
}

TEST_P(Products, BatchesPastAGridLimit) {
  const Tensor a = whole_numbers({70000, 2, 3});
  const Tensor b = whole_numbers({70000, 3, 2});
  EXPECT_TRUE(is_exactly(at::bmm(here(a), here(b)), reference_product(a, b)));
}

TEST_P(Products, OverlappingOutputsAreRefusedUntouched) {
  const Tensor exact = whole_numbers({6, 6});
  Tensor b = here(exact);
  const Tensor other = here(exact);
  Tensor part = b.narrow(0, 0, 3);
  Tensor expanded = b[0].expand({6, 6});
  EXPECT_THROW(at::mm_out(b, b, b.t()), c10::Error);
  EXPECT_THROW(at::mm_out(part, b.narrow(0, 2, 3), other), c10::Error);
  EXPECT_THROW(at::mm_out(part, other, part.t()), c10::Error);
  EXPECT_THROW(at::mm_out(expanded, other, other), c10::Error);
  EXPECT_THROW(at::addmm_out(b, b.t(), other, other), c10::Error);
  EXPECT_THROW(b.addmm_(b, other), c10::Error);
  EXPECT_TRUE(is_exactly(b, exact));
  EXPECT_EQ(part.size(1), 6);
}

TEST(ProductErrors, NameTheOpAndTheValues) {
  const auto message = [](auto call) { return std::string(thrown<c10::Error>(call).what()); };
  const Tensor x = at::ones({2, 3});
  EXPECT_TRUE(mentions(message([&] { x.mm(x); }), {"mm", "[2, 3] by [2, 3]"}));
  EXPECT_TRUE(mentions(message([&] { x.mm(x.t().to(at::kHalf)); }), {"Float", "Half"}));
  EXPECT_TRUE(mentions(message([&] { x.mm(x.t().to(at::kMeta)); }), {"cpu", "meta"}));
  EXPECT_TRUE(mentions(message([&] { at::addmm(x, x, x.t()); }), {"addmm", "[2, 3]", "[2, 2]"}));
  EXPECT_TRUE(mentions(message([&] { at::ones({2}).addmm_(x, x.t()); }), {"in place"}));
  EXPECT_TRUE(mentions(message([&] { at::linear(x, x.t()); }), {"linear", "[3, 2]"}));
  EXPECT_TRUE(
      mentions(message([&] { at::fused_linear(x, x, {}, "swish"); }), {"swish", "gelu_tanh"}));
  EXPECT_TRUE(mentions(message([&] { at::fused_linear(x, x, {}, "add"); }), {"add", "silu"}));
  EXPECT_TRUE(
      mentions(message([&] { at::fused_linear(x, x, {}, "none", x); }), {"[2, 3]", "[2, 2]"}));
  EXPECT_TRUE(mentions(message([&] { at::fused_linear(x, x, {}, "none", x.sum().to(at::kHalf)); }),
                       {"Float", "Half"}));
  EXPECT_TRUE(mentions(message([&] { x.to(at::kBool).mm(x.t().to(at::kBool)); }), {"Bool"}));
}

}  // namespace
}  // namespace sconce_test
