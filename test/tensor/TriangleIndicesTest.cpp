#include <support/Differential.h>
#include <support/Throws.h>

namespace sconce_test {
namespace {

using at::Tensor;
using Values = std::vector<double>;

SCONCE_ON_EACH_DEVICE(TriangleIndices);

TEST_P(TriangleIndices, AreWhereTheTrianglesAre) {
  for (const at::DimVector& sizes : {at::DimVector{3, 5}, {5, 3}, {0, 2}, {2, 0}}) {
    const Tensor ones = at::ones(sizes);
    for (const int64_t offset : {-9, -3, -1, 0, 2, 4, 9}) {
      EXPECT_TRUE(same(at::tril_indices(sizes[0], sizes[1], offset, on(at::kLong)),
                       ones.tril(offset).nonzero().t()));
      EXPECT_TRUE(same(at::triu_indices(sizes[0], sizes[1], offset, on(at::kInt)),
                       ones.triu(offset).nonzero().t()));
    }
  }
  EXPECT_EQ(values_of(at::triu_indices(2, 2)), (Values{0, 0, 1, 0, 1, 1}));
  EXPECT_EQ(at::tril_indices(2, 2).scalar_type(), at::kLong);
  EXPECT_ERROR(c10::Error, at::tril_indices(-1, 2), "-1 rows");
}

}  // namespace
}  // namespace sconce_test
