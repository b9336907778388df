#include <ATen/ATen.h>
#include <ATen/cuda/CUDAGraph.h>

#include <support/Gpu.h>
#include <support/Thrown.h>

namespace sconce_test {
namespace {

using at::Tensor;
using Rows = std::vector<int64_t>;

class FailedRows : public testing::TestWithParam<at::DeviceType> {
 protected:
  void SetUp() override {
    if (GetParam() == at::kCUDA) SCONCE_NEEDS_GPU();
  }

  // Indices into ten, with a bad one in each of `rows`.
  Tensor indices(int64_t count, int64_t width, const Rows& rows) const {
    const Tensor all = at::randint(10, {count, width}, at::kLong);
    for (const int64_t row : rows) all[row][row % width].fill_(row % 2 == 0 ? 10 + row : -11);
    return all.to(GetParam());
  }
  Tensor ones(at::IntArrayRef sizes, at::ScalarType dtype = at::kFloat) const {
    return at::ones(sizes, at::dtype(dtype).device(GetParam()));
  }
  static Rows rows_of(const std::function<Tensor()>& op) {
    return c10::failed_rows(thrown<c10::IndexError>([&] { op().cpu(); }));
  }
};

TEST_P(FailedRows, AreListedByEveryOpThatFollowsIndices) {
  for (const int64_t count : {5, 33, 770, 40'000}) {
    const Rows bad{1, count / 2, count - 1};
    const Tensor wide = indices(count, 3, bad);
    const Tensor turned = wide.t().contiguous().t();
    const Tensor narrow = indices(count, 1, bad).squeeze(1);
    const std::function<Tensor()> ops[] = {
        [&] { return at::embedding(ones({10, 8}), wide); },
        [&] { return at::embedding(ones({10, 8}), turned.to(at::kInt)); },
        [&] { return at::embedding(ones({10, 0}), wide); },
        [&] { return ones({2, 10, 3}).index_select(1, narrow); },
        [&] { return ones({count, 10}).gather(1, turned); },
        [&] { return ones({count, 10}).gather(1, narrow.unsqueeze(1).expand({count, 7})); },
        [&] { return ones({count, 10}).scatter(1, wide, 2); },
        [&] { return ones({count, 10}).scatter_add_(1, wide, ones({count, 3})); },
        [&] { return ones({2, 10}, at::kHalf).index_add_(1, narrow, ones({2, count}, at::kHalf)); },
        [&] { return ones({2, 10, 10}).index({at::indexing::Slice(), wide, wide[0]}); },
        [&] { return ones({10, 4}).t().index({at::indexing::Slice(), turned}); },
        [&] { return ones({10, 4}).index_put_({wide}, 3); },
        [&] { return at::one_hot(turned, 10); },
        [&] { return at::nll_loss(ones({count, 10}), narrow); },
        [&] { return at::cross_entropy_loss(ones({count, 10, 3}), wide, {}, at::Reduction::None); },
    };
    for (const auto& op : ops) EXPECT_EQ(rows_of(op), bad) << "op " << &op - ops << " of " << count;
  }
}

TEST_P(FailedRows, AreAllThatShareABadIndex) {
  const Tensor shared = indices(1, 3, {0});
  EXPECT_EQ(rows_of([&] { return at::embedding(ones({10, 8}), shared.expand({3, 3})); }),
            (Rows{0, 1, 2}));
  EXPECT_EQ(rows_of([&] { return ones({10, 10}).index({indices(2, 1, {}), shared[0]}); }),
            (Rows{0, 1}));
  EXPECT_EQ(rows_of([&] { return at::embedding(ones({10, 8}), shared[0][0]); }), Rows{0});
  EXPECT_EQ(rows_of([&] { return at::embedding(ones({0, 8}), indices(2, 2, {})); }), (Rows{0, 1}));
  const Tensor all_bad = at::full({100'000}, 10, at::dtype(at::kLong).device(GetParam()));
  EXPECT_EQ(rows_of([&] { return at::embedding(ones({10, 8}), all_bad); }).size(), 100'000);
}

TEST_P(FailedRows, AreNoneForOtherErrors) {
  const Tensor zeros = ones({3}, at::kLong) - 1;
  EXPECT_EQ(c10::failed_rows(thrown<c10::Error>([&] { (zeros % zeros).cpu(); })), Rows());
  EXPECT_EQ(c10::failed_rows(thrown<c10::IndexError>([&] { zeros[3]; })), Rows());
}

TEST_P(FailedRows, LetABatchBeRetriedWithoutThem) {
  const Tensor counts = ones({10});
  for (const int64_t count : {6, 3000}) {
    const Tensor before = counts.cpu().clone();
    const Tensor batch = indices(count, 1, {2, 4}).squeeze(1);
    const Rows bad = rows_of([&] { return counts.index_add_(0, batch, ones({count})); });
    EXPECT_TRUE(counts.cpu().equal(before)) << "the good rows must not land twice";
    const Tensor is_good = at::ones({count}, at::kBool).index_put_({at::tensor(bad)}, false);
    counts.index_add_(0, batch.index({is_good}), ones({count - 2}));
    EXPECT_EQ((counts.cpu() - before).sum().item<int64_t>(), count - 2);
  }
}

INSTANTIATE_TEST_SUITE_P(, FailedRows, testing::Values(at::kCPU, at::kCUDA),
                         [](const auto& info) { return c10::DeviceTypeName(info.param); });

TEST(FailedRowsOfAReplay, AreThoseOfItsFirstFailingOp) {
  SCONCE_NEEDS_GPU();
  const Tensor table = at::ones({10, 4}, at::kCUDA);
  Tensor tokens = at::zeros({2000}, table.options().dtype(at::kLong));
  const Tensor positions = at::zeros({4}, tokens.options());
  Tensor out;
  at::cuda::CUDAGraph graph;
  graph.capture([&] {
    const Tensor first = at::embedding(table, positions).sum();
    out = first + at::embedding(table, tokens).sum();
  });
  const auto replay = [&] {
    graph.replay();
    return c10::failed_rows(thrown<c10::IndexError>([&] { out.cpu(); }));
  };
  tokens.index_put_({at::tensor({7, 1999})}, 10);
  positions[2].fill_(-1);
  EXPECT_EQ(replay(), Rows{2});
  positions.zero_();
  EXPECT_EQ(replay(), (Rows{7, 1999}));
}

}  // namespace
}  // namespace sconce_test
