#include <support/Differential.h>
#include <support/Throws.h>

namespace sconce_test {
namespace {

using at::Tensor;
using Values = std::vector<double>;

SCONCE_ON_EACH_DEVICE(Shrinking);

TEST_P(Shrinking, ZeroesWhatIsSmall) {
  for (const at::ScalarType dtype : kFloatTypes) {
    const Tensor x = at::tensor({-2.0, -0.5, 0.25, 1.0}, on(dtype));
    EXPECT_EQ(values_of(x.hardshrink()), (Values{-2, 0, 0, 1}));
    EXPECT_EQ(values_of(at::softshrink(x)), (Values{-1.5, 0, 0, 0.5}));
    check_against_float64(device(), {at::randn({3, 5}).to(dtype)}, [](Tensors in) {
      return at::stack({in[0].hardshrink(1), at::softshrink(in[0], 1)});
    });
  }
  EXPECT_ERROR(c10::Error, at::softshrink(at::ones(1, on()), -1), "lambd cannot be -1");
}

TEST_P(Shrinking, ClampsToOneTensor) {
  const Tensor x = at::tensor({-2, 3}, on());
  EXPECT_EQ(values_of(x.clamp_min(-x)), (Values{2, 3}));
  EXPECT_EQ(values_of(x.clamp_max(-x)), (Values{-2, -3}));
}

}  // namespace
}  // namespace sconce_test
