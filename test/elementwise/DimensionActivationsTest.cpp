#include <support/Differential.h>
#include <support/Throws.h>

namespace sconce_test {
namespace {

using at::Tensor;

SCONCE_ON_EACH_DEVICE(DimensionActivations);

TEST_P(DimensionActivations, GluGatesTheFirstHalfByTheSecond) {
  for (int64_t turn = 0; const at::ScalarType dtype : kFloatTypes) {
    const int64_t dim = turn++ % 3 - 1;
    check_against_float64(
        device(), {at::randn({4, 6, 16}, dtype)}, [&](Tensors x) { return at::glu(x[0], dim); }, 1,
        [&](Tensors x) {
          const std::vector<Tensor> halves = x[0].chunk(2, dim);
          return halves[0] / (1 + (-halves[1]).exp());
        });
  }
}

TEST_P(DimensionActivations, PreluHasASlopeForEachChannel) {
  for (const at::ScalarType dtype : kFloatTypes) {
    check_against_float64(
        device(), {at::randn({2, 5, 16}, dtype), at::randn({5}, dtype)},
        [](Tensors x) { return x[0].prelu(x[1]); }, 1,
        [](Tensors x) { return at::where(x[0] > 0, x[0], x[0] * x[1].unsqueeze(1)); });
  }
  EXPECT_EQ(values_of(at::tensor({-2, 3}, on()).prelu(at::full(1, 0.25, on()))),
            (std::vector<double>{-0.5, 3}));
}

TEST_P(DimensionActivations, BadArgumentsAreNamed) {
  const Tensor x = at::ones({2, 3}, on());
  EXPECT_ERROR(c10::Error, at::glu(x), "glu", "[2, 3]", "odd");
  EXPECT_ERROR(c10::IndexError, at::glu(x, 2), "glu");
  EXPECT_ERROR(c10::Error, x.prelu(at::ones(2, on())), "prelu", "[2]", "3 channels");
  EXPECT_ERROR(c10::Error, x.prelu(at::ones(3, on(at::kHalf))), "prelu", "Half");
}

}  // namespace
}  // namespace sconce_test
