#include <support/Differential.h>
#include <support/Throws.h>

namespace sconce_test {
namespace {

using at::Tensor;
using Values = std::vector<double>;

SCONCE_ON_EACH_DEVICE(Joining);

// Reads the parts back out of the result.
void check_joined(Tensors parts, int64_t dim) {
  const Tensor joined = at::cat(parts, dim).cpu();
  int64_t start = 0;
  for (const Tensor& part : parts) {
    ASSERT_TRUE(same(joined.narrow(dim, start, part.size(dim)), part)) << "from " << start;
    start += part.size(dim);
  }
  EXPECT_EQ(start, joined.size(dim));
}

TEST_P(Joining, GivesEachPartItsPlaceWhateverItsLayout) {
  for (const at::ScalarType dtype : {at::kByte, at::kHalf, at::kFloat, at::kLong}) {
    for (int64_t dim = 0; dim < 4; ++dim) {
      std::vector<Tensor> parts;
      for (const Layout layout : kLayouts) {
        at::DimVector sizes{2, 4, 3, 16};
        sizes[dim] = static_cast<int64_t>(parts.size()) * 4 % 7;
        parts.push_back(Placed(at::randint(50, sizes, dtype), layout, device()).tensor());
      }
      std::ranges::reverse(parts);
      check_joined(parts, dim);
    }
  }
}

TEST_P(Joining, TakesAnyNumberOfParts) {
  const Tensor table = at::arange(300 * 24, on()).view({300, 3, 8});
  for (const int64_t count : {2, 21, 81, 161, 300}) {
    check_joined(table.slice(0, 0, count).unbind(), 0);
    check_joined(table.slice(0, 0, count).unbind(), 1);
  }
  check_joined(table.transpose(1, 2).slice(0, 0, 40).unbind(), 1);
}

TEST_P(Joining, TakesPartsOfManyBlocksAndOfManyDimensions) {
  const Tensor line = at::arange(9001, on(at::kShort));
  check_joined({line.slice(0, 0, 4096), line, line.slice(0, 0, 1)}, 0);
  const Tensor cube = at::arange(64, on()).view({2, 2, 2, 2, 2, 2});
  check_joined({cube, cube.permute({5, 4, 3, 2, 1, 0}), cube}, 3);
}

TEST_P(Joining, TakesLargePartsWhetherOrNotTheyAreAligned) {
  const Tensor large = at::arange(1 << 20, on(at::kLong));
  const Tensor one = large.slice(0, 5, 6);
  const Tensor joined = at::cat({large, one, large, one}).view({2, -1});
  EXPECT_TRUE(joined.slice(1, 0, -1).equal(large.expand({2, -1})));
  EXPECT_EQ(values_of(joined.select(1, -1)), (Values{5, 5}));
}

TEST_P(Joining, PromotesDtypes) {
  const Tensor x = at::arange(6, on(at::kInt)).view({2, 3});
  const std::vector parts{x, x.to(at::kHalf), x > 2, x.to(at::kFloat) / 4, x.t().contiguous().t()};
  EXPECT_EQ(at::cat(parts, 1).scalar_type(), at::kFloat);
  check_joined(parts, 1);
}

TEST_P(Joining, SequencesArePaddedOnEitherSide) {
  const std::vector sequences{at::tensor({1, 2, 3}, on()), at::empty(0, on()),
                              at::tensor({4}, on(at::kInt))};
  EXPECT_EQ(values_of(at::pad_sequence(sequences, true, -1)),
            (Values{1, 2, 3, -1, -1, -1, 4, -1, -1}));
  EXPECT_EQ(values_of(at::pad_sequence(sequences, false, 0, "left")),
            (Values{1, 0, 0, 2, 0, 0, 3, 0, 4}));
  EXPECT_ERROR(c10::Error, at::pad_sequence(sequences, false, 0, "up"), "up");
  EXPECT_ERROR(c10::Error, at::pad_sequence({at::ones({1, 2}, on()), at::ones({2, 3}, on())}),
               "[2, 3]");
}

}  // namespace
}  // namespace sconce_test
