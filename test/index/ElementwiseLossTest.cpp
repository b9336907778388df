#include <support/Differential.h>
#include <support/Throws.h>

namespace sconce_test {
namespace {

using at::Tensor;
using Values = std::vector<double>;

SCONCE_ON_EACH_DEVICE(ElementwiseLosses);

TEST_P(ElementwiseLosses, HaveKnownValues) {
  const Tensor x = at::tensor({0.0, 1.0, -200.0}, on());
  const Tensor y = at::tensor({1.0, 1.0, 1.0}, on());
  EXPECT_EQ(values_of(at::l1_loss(x, y, at::Reduction::Sum)), Values{202});
  EXPECT_EQ(values_of(at::l1_loss(x.to(at::kInt), x.to(at::kInt) + 2, at::Reduction::Sum)),
            Values{6});
  EXPECT_EQ(values_of(at::smooth_l1_loss(x, y, at::Reduction::None, 2)), (Values{0.25, 0, 200}));
  EXPECT_TRUE(close(at::binary_cross_entropy_with_logits(x, y, y * 2, y * 3, at::Reduction::None),
                    6 * at::tensor({std::log(2), std::log1p(std::exp(-1)), 200.0})));
  EXPECT_ERROR(c10::Error, at::smooth_l1_loss(x, y, at::Reduction::Sum, -1), "beta");
}

TEST_P(ElementwiseLosses, InEachDtypeAndLayout) {
  for (const at::ScalarType dtype : kFloatTypes) {
    check_against_float64(
        device(), {at::randn({3, 5}).to(dtype), at::rand({3, 5}).to(dtype)}, [](Tensors in) {
          return at::stack({at::l1_loss(in[0], in[1]), at::smooth_l1_loss(in[0], in[1]),
                            at::binary_cross_entropy_with_logits(in[0], in[1])});
        });
  }
}

}  // namespace
}  // namespace sconce_test
