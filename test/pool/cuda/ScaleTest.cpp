#include <support/numeric/HugeTensor.h>

namespace numeric_test {
namespace {

TEST_F(HugeTensor, Pooling) {
  const Tensor x = marked(at::kHalf);
  EXPECT_TRUE(is_close(last(at::max_pool2d(x.unsqueeze(0), {2}), 2), {1, 9}));
  EXPECT_TRUE(is_close(last(at::max_pool1d(x, 2), 2), {1, 9}));
}

}  // namespace
}  // namespace numeric_test
