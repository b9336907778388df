#include <support/Differential.h>
#include <support/Throws.h>

namespace sconce_test {
namespace {

using at::Tensor;
using Values = std::vector<double>;

SCONCE_ON_EACH_DEVICE(Unpooling);

TEST_P(Unpooling, PutsEachMaximumBack) {
  for (const at::ScalarType dtype : kFloatTypes) {
    const Tensor image = at::tensor({1, 5, 8, 2, 3, 4, 6, 7}, on(dtype)).view({1, 2, 4});
    const auto [maxima, places] = at::max_pool2d_with_indices(image, 2);
    EXPECT_EQ(values_of(at::max_unpool2d(maxima, places, {2, 4})),
              (Values{0, 5, 8, 0, 0, 0, 0, 0}));
    check_against_float64(device(),
                          {at::randn({2, 1, 2, 2}).to(dtype), at::arange(8).view({2, 1, 2, 2})},
                          [](Tensors in) { return at::max_unpool2d(in[0], in[1], {3, 3}); });
  }
  const Tensor nine = at::full({1, 1, 1}, 9, on(at::kLong));
  EXPECT_ERROR(c10::Error, at::max_unpool2d(nine.to(at::kFloat), nine, {2, 2}).cpu(), "index 9");
}

}  // namespace
}  // namespace sconce_test
