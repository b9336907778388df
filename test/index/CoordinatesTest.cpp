#include <support/Differential.h>

namespace sconce_test {
namespace {

using at::Tensor;

SCONCE_ON_EACH_DEVICE(Coordinates);

TEST_P(Coordinates, ComeAsOneTensorForEachDimension) {
  const Tensor mask = at::tensor({0, 1, 1, 0, 0, 1}, on()).view({2, 3}) > 0;
  const Tensor wanted = at::tensor({0, 0, 1, 1, 2, 2}).view({2, 3});
  EXPECT_TRUE(same(at::stack(at::where(mask)), wanted));
  EXPECT_TRUE(same(mask.argwhere(), wanted.t()));
  EXPECT_TRUE(same(at::stack(mask[0][1].nonzero_numpy()), at::zeros({1, 1})));
}

}  // namespace
}  // namespace sconce_test
