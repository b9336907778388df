#include <matmul/PackedWeight.h>

namespace sconce_test {
namespace {

using at::Tensor;

class Projections : public OnEachDevice {
 protected:
  static constexpr int64_t kUnpacked = -1;

  struct Layer {
    Tensor weight;
    std::optional<Tensor> scales;
    Tensor exact;
  };

  Layer layer(int64_t columns, int64_t depth, int64_t group_size, at::ScalarType dtype) const {
    if (group_size == kUnpacked) {
      const Tensor exact = whole_numbers({columns, depth});
      return {here(exact, dtype), std::nullopt, exact};
    }
    const PackedWeight packed(columns, depth, group_size);
    return {packed.values.to(device()), here(packed.scales, dtype), packed.exact};
  }

  struct Shape {
    int64_t columns, depth, group_size;
  };

  void expect_exact(std::initializer_list<int64_t> counts,
                    std::initializer_list<Shape> shapes) const {
    int round = 0;
    for (const int64_t rows : counts) {
      for (const auto [columns, depth, group_size] : shapes) {
        const at::ScalarType dtype = (++round + rows) % 2 == 0 ? at::kHalf : at::kBFloat16;
        SCOPED_TRACE(c10::str(rows, " x ", columns, " x ", depth, " by ", group_size, ", ", dtype));
        const auto [weight, scales, exact] = layer(columns, depth, group_size, dtype);
        const Tensor x = whole_numbers({rows, 1, depth});
        const Tensor product = x.matmul(exact.t());
        ASSERT_TRUE(is_exactly(at::_project(here(x, dtype), weight, scales), product));
        const Tensor bias = whole_numbers({columns});
        const Tensor residual = whole_numbers(product.sizes());
        const Tensor fused = at::_project(here(x, dtype), weight, scales, here(bias, dtype), "none",
                                          here(residual, dtype), {}, {}, {}, weight);
        // A library may round before it adds.
        ASSERT_TRUE(
            at::allclose(fused.cpu().to(at::kDouble), product + bias + residual, 1e-2, 0.05));
      }
    }
  }
};
SCONCE_ON_EACH_DEVICE(Projections);

// Rows that end inside a stage, several tiles for a block, inputs that are staged and that are not,
// and shapes that the kernels leave to the steps.
TEST_P(Projections, AreExactOnWholeNumbers) {
  expect_exact({1, 3, 8, 9, 16, 17, 47}, {{5, 64, kUnpacked},
                                          {4301, 576, kUnpacked},
                                          {37, 4160, kUnpacked},
                                          {9, 72, kUnpacked},
                                          {7, 76, kUnpacked},
                                          {21, 1152, 0},
                                          {2200, 128, 0},
                                          {19, 2304, 32},
                                          {24, 4352, 64},
                                          {20, 5120, 0},
                                          {17, 2560, 128},
                                          {8, 768, 96},
                                          {2200, 2304, 64}});
}

// Short tiles, with a split depth and several for a block; rings that wrap; and three passes.
TEST_P(Projections, OfManyRowsAreExactToo) {
  expect_exact(
      {9, 64},
      {{500, 8192, kUnpacked}, {17100, 512, kUnpacked}, {17003, 640, 0}, {17100, 832, 32}});
  expect_exact({65, 130}, {{300, 1152, 64}, {21, 1152, 0}});
}

TEST_P(Projections, TakeANormAndAGate) {
  const Shape shapes[] = {
      {21, 4160, kUnpacked}, {100, 8192, kUnpacked}, {21, 384, 0}, {777, 2304, 64}};
  int round = 0;
  for (const int64_t rows : {1, 5, 16, 20, 67}) {
    for (const auto [columns, depth, group_size] : shapes) {
      const int64_t gate = (++round + rows) % 2;
      SCOPED_TRACE(c10::str(rows, " x ", depth, " by ", group_size));
      const auto [weight, scales, exact] = layer(2 * columns, depth, group_size, at::kHalf);
      // Their squares are past a half's range, and the rows differ in size.
      const Tensor x =
          whole_numbers({rows, depth}) * 256 / at::exp2(at::arange(rows) % 20).view({-1, 1});
      const Tensor norm_weight = whole_numbers({depth}) / 64;
      const Tensor bias = whole_numbers({2 * columns});
      const auto halves =
          at::linear(at::rms_norm(x, {depth}, norm_weight, 1e-3), exact, bias).chunk(2, -1);
      const Tensor got = at::_project(here(x, at::kHalf), weight, scales, here(bias, at::kHalf),
                                      "silu", {}, here(norm_weight, at::kHalf), 1e-3, gate);
      EXPECT_LT(relative_error(got, at::silu(halves[gate]) * halves[1 - gate]), 2e-3);
    }
  }
}

TEST_P(Projections, KeepANanInItsRowOrColumn) {
  for (const int64_t rows : {3, 11}) {
    const Tensor x = at::ones({rows, 640}, at::kBFloat16);
    const Tensor weight = at::ones({20, 640}, x.options());
    x[2][639] = NAN;
    weight[19][0] = NAN;
    const Tensor nans =
        at::_project(x.to(device()), weight.to(device()), {}, {}, "none", {}, x[0].to(device()))
            .isnan();
    EXPECT_TRUE(nans[2].all().item<bool>() && nans.select(1, 19).all().item<bool>());
    EXPECT_EQ(nans.sum().item<int64_t>(), rows + 19);
  }
}

}  // namespace
}  // namespace sconce_test
