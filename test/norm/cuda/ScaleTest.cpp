#include <support/numeric/HugeTensor.h>

namespace numeric_test {
namespace {

TEST_F(HugeTensor, Normalization) {
  const Tensor x = marked(at::kHalf);
  const double sum = kSide - 1 + std::exp(8);
  EXPECT_TRUE(is_close(last(x.log_softmax(1), 2), {8 - std::log(sum), -std::log(sum)}));
  const Tensor ones = at::ones({kSide}, x.options());
  EXPECT_TRUE(
      is_close(last(at::batch_norm(x, {}, ones, ones, ones * 4, false, 0, 0, true), 2), {5, 1}));
}

}  // namespace
}  // namespace numeric_test
