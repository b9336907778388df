#include <index/Lists.h>
#include <support/Throws.h>

namespace sconce_test {
namespace {

using at::Tensor;

SCONCE_ON_EACH_DEVICE(Bags);

TEST_P(Bags, PoolTheirRowsInEachMode) {
  const std::vector<int64_t> offsets{0, 1, 1, 10, 23};
  for (const at::ScalarType dtype : {at::kFloat, at::kBFloat16}) {
    for (const int64_t mode : {0, 1, 2}) {
      check_against_float64(
          device(),
          {at::randn({9, 24}).to(dtype), at::randint(9, {23}, at::kInt), at::randn({23}).to(dtype)},
          [&](Tensors t) {
            const Tensor starts = at::tensor(offsets).to(t[1].options());
            return std::get<0>(at::embedding_bag(t[0], t[1], starts, false, mode, false,
                                                 mode == 0 ? t[2] : Tensor(), true));
          },
          1,
          [&](Tensors t) {
            Tensor want = t[0].new_zeros({4, 24});
            for (const int64_t bag : {0, 2, 3}) {
              const auto of_bag = [&](const Tensor& all) {
                return all.slice(0, offsets[bag], offsets[bag + 1]);
              };
              const Tensor rows = t[0].index_select(0, of_bag(t[1]));
              want[bag].copy_(mode == 0   ? (rows * of_bag(t[2]).unsqueeze(1)).sum(0)
                              : mode == 1 ? rows.mean(0)
                                          : rows.amax(0));
            }
            return want;
          });
    }
  }
}

TEST_P(Bags, LeaveOutPaddingAndSayWhatTheyPooled) {
  const Tensor table = vector_of({-1, -8, 9, 9, -5, -2}, at::kDouble).view({3, 2});
  const auto [out, bag_of_index, sizes, winners] = at::embedding_bag(
      table, vector_of({1, 0, 1, 2}), vector_of({0, 1}), false, 2, false, {}, false, -2);
  EXPECT_EQ(values_of(out), (List{0, 0, -1, -2}));
  EXPECT_EQ(values_of(bag_of_index), (List{0, 1, 1, 1}));
  EXPECT_EQ(values_of(sizes), (List{0, 2}));
  EXPECT_EQ(values_of(winners), (List{0, 0, 0, 2}));
}

TEST_P(Bags, NameABadIndexOrOffset) {
  for (const int64_t columns : {0, 8}) {
    const auto pool = [&](const List& indices, const List& offsets) {
      const Tensor table = at::ones({3, columns}, on());
      return std::get<2>(at::embedding_bag(table, vector_of(indices), vector_of(offsets))).cpu();
    };
    const auto error = thrown<c10::IndexError>([&] { pool({0, 3, 1, -1}, {0, 2}); });
    EXPECT_TRUE(mentions(error.what(), {"index 3 is out of range for 3 rows (element [1]"}));
    EXPECT_EQ(c10::failed_rows(error), (std::vector<int64_t>{1, 3}));
    EXPECT_ERROR(c10::IndexError, pool({0, 1}, {1, 2}), "first offset must be 0, not 1");
    EXPECT_ERROR(c10::IndexError, pool({0, 1}, {0, 2, 1}), "offset 1 ", "element [2]");
    EXPECT_ERROR(c10::IndexError, pool({0, 1}, {0, -4, 1}), "offset -4 ");
    EXPECT_ERROR(c10::IndexError, pool({0, 1}, {0, 3}), "offset 3 ", "number of indices, 2");
    EXPECT_EQ(values_of(pool({0, 1}, {0, 2})), (List{2, 0}));
  }
}

}  // namespace
}  // namespace sconce_test
