#include <support/numeric/HugeTensor.h>

namespace numeric_test {
namespace {

TEST_F(HugeTensor, TopK) {
  const Tensor x = marked(at::kChar);
  EXPECT_TRUE(is_close(last(std::get<1>(x.topk(1)), 2), {0, kSide - 2}));
}

}  // namespace
}  // namespace numeric_test
