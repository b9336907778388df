#include <support/Differential.h>
#include <support/Throws.h>

namespace sconce_test {
namespace {

SCONCE_ON_EACH_DEVICE(LinalgNorm);

TEST_P(LinalgNorm, IsOfVectorsOrWholeMatrices) {
  const at::Tensor x = at::tensor({1, -2, 2, 4}, on()).view({2, 2});
  EXPECT_EQ(at::linalg_norm(x).item<float>(), 5);
  EXPECT_EQ(values_of(at::linalg_norm(x, 1, -1)), (std::vector<double>{3, 6}));
  EXPECT_ERROR(c10::NotImplementedError, at::linalg_norm(x, 2), "singular values");
  EXPECT_EQ(at::linalg_norm(x.tril(), 1).item<float>(), 4);
  EXPECT_EQ(at::linalg_norm(x.tril(), -INFINITY).item<float>(), 1);
  EXPECT_EQ(values_of(at::linalg_norm(x.tril().unsqueeze(0), 1, {-1, 1})), std::vector<double>{6});
  EXPECT_ERROR(c10::Error, at::linalg_norm(x.unsqueeze(0), 2), "not 3");
}

}  // namespace
}  // namespace sconce_test
