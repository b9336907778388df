#include <support/Differential.h>
#include <support/Throws.h>

namespace sconce_test {
namespace {

using at::Tensor;
using Values = std::vector<double>;

SCONCE_ON_EACH_DEVICE(MoreProducts);

TEST_P(MoreProducts, GroupsAreCutAtTheirOffsets) {
  const Tensor ends = at::tensor({1, 1, 3}, on(at::kInt));
  const Tensor column = at::tensor({1, 2, 3, 4}, on()).view({4, 1});
  const Tensor scales = at::tensor({10, 20, 30}, on()).view({3, 1, 1});
  EXPECT_EQ(values_of(at::_grouped_mm(column, scales, ends)), (Values{10, 60, 90, 0}));
  EXPECT_EQ(values_of(at::_grouped_mm(scales, column.t(), ends)), (Values{10, 60, 90, 0}));
  EXPECT_EQ(values_of(at::_grouped_mm(column.t(), column, ends)), (Values{1, 0, 13}));
  EXPECT_EQ(values_of(at::_grouped_mm(scales, scales)), (Values{100, 400, 900}));
  EXPECT_ERROR(c10::Error, at::_grouped_mm(column, scales, ends * 2), "offs[2] is 6", "2 to 4");
  EXPECT_ERROR(c10::Error, at::_grouped_mm(column, scales, ends.flip(0)), "offs[1] is 1");
  EXPECT_ERROR(c10::Error, at::_grouped_mm(column, scales, ends.slice(0, 1)), "2 offsets for 3");
  EXPECT_ERROR(c10::Error, at::_grouped_mm(column, scales), "offs must be given");
  for (const at::ScalarType dtype : kFloatTypes) {
    check_against_float64(device(),
                          {at::randn({4, 5}).to(dtype), at::randn({3, 5, 2}).to(dtype), ends.cpu()},
                          [](Tensors in) { return at::_grouped_mm(in[0], in[1], in[2]); });
  }
}

TEST_P(MoreProducts, BilinearInBothItsForms) {
  const auto by_hand = [](Tensors in) {
    return (in[0].view({2, 1, 3, 1}) * in[2] * in[1].view({2, 1, 1, 4})).sum({2, 3}) + in[3];
  };
  for (const at::ScalarType dtype : kFloatTypes) {
    const std::vector operands{at::randn({2, 3}).to(dtype), at::randn({2, 4}).to(dtype),
                               at::randn({5, 3, 4}).to(dtype), at::randn(5).to(dtype)};
    check_against_float64(
        device(), operands, [](Tensors in) { return at::bilinear(in[0], in[1], in[2], in[3]); }, 4,
        by_hand);
    check_against_float64(
        device(), operands,
        [](Tensors in) {
          return at::_trilinear(in[0], in[2], in[1], {1, 3}, {0}, {1, 2}, {2, 3}) + in[3];
        },
        4, by_hand);
  }
  const Tensor row = at::ones({1, 2}, on());
  EXPECT_ERROR(c10::Error, at::bilinear(row, row, at::ones({1, 2, 3}, on())), "[1, 2, 3]");
}

TEST_P(MoreProducts, PairsOfVectors) {
  const Tensor vector = at::tensor({3, 4}, on());
  EXPECT_EQ(values_of(vector.vdot(vector)), Values{25});
  EXPECT_EQ(values_of(at::pairwise_distance(at::stack({vector, 2 * vector}), vector, 2, 0)),
            (Values{0, 5}));
  EXPECT_EQ(values_of(at::pairwise_distance(vector, vector, 1, 0.25)), Values{0.5});
}

}  // namespace
}  // namespace sconce_test
