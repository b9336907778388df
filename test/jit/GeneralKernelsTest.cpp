// Each op runs once, and then at other sizes, where it must be right and compile nothing.

#include <ATen/ATen.h>
#include <ATen/Fuse.h>
#include <ATen/cuda/JitCache.h>
#include <c10/util/ScopeGuard.h>

#include <support/ChildProcess.h>
#include <support/Gpu.h>
#include <support/TempFolder.h>

#include <thread>

namespace general_kernels_test {

using at::Tensor;

struct Case {
  const char* name;
  /// Of a [rows, columns] matrix of floats.
  std::function<Tensor(const Tensor&)> op;
};

Tensor as_image(const Tensor& x) { return x.view({1, 1, x.size(0), x.size(1)}); }

Tensor picks(const Tensor& x) {
  return (at::arange(x.size(0), at::kLong) * 7 % x.size(0)).to(x.device());
}

const Case kCases[] = {
    {"broadcast", [](const Tensor& x) { return x + x[0]; }},
    {"transpose",
     [](const Tensor& x) { return at::empty_like(x).view(x.t().sizes()).copy_(x.t()); }},
    {"chain",
     [](const Tensor& x) {
       return at::fuse([](const Tensor& a, const Tensor& b) { return a.relu() * b + 2; })(x, x[0]);
     }},
    {"softmax", [](const Tensor& x) { return x.softmax(1); }},
    {"softmax_of_columns", [](const Tensor& x) { return x.softmax(0); }},
    {"softmax_of_rows_at_first",
     [](const Tensor& x) { return (x.size(1) == 40 ? x.view({240, 1}) : x).softmax(0); }},
    {"layer_norm", [](const Tensor& x) { return at::layer_norm(x, x.size(1), x[0], x[0]); }},
    {"mean", [](const Tensor& x) { return x.mean(1); }},
    {"argmax_of_columns", [](const Tensor& x) { return x.argmax(0); }},
    {"cumsum", [](const Tensor& x) { return x.cumsum(1); }},
    {"sort", [](const Tensor& x) { return std::get<0>(x.sort(1)); }},
    {"topk", [](const Tensor& x) { return std::get<0>(x.topk(1, 1)); }},
    {"index_select", [](const Tensor& x) { return x.index_select(0, picks(x)); }},
    {"index_add", [](const Tensor& x) { return x.clone().index_add_(0, picks(x), x); }},
    {"cat", [](const Tensor& x) { return at::cat({x, x, x}, 1); }},
    {"pad", [](const Tensor& x) { return at::constant_pad_nd(x, {4, 4, 1, 0}, 3); }},
    {"pool", [](const Tensor& x) { return at::max_pool2d(as_image(x), 3, 1, 1); }},
    {"upsample",
     [](const Tensor& x) {
       return at::upsample_nearest2d(as_image(x), {2 * x.size(0), 2 * x.size(1)});
     }},
};

class GeneralKernel : public testing::TestWithParam<Case> {};

TEST_P(GeneralKernel, TakesEverySize) {
  SCONCE_NEEDS_GPU();
  const auto restore = c10::make_scope_exit(
      [outer = at::cuda::kernel_choice()] { at::cuda::set_kernel_choice(outer); });
  at::cuda::set_kernel_choice(at::cuda::KernelChoice::General);
  const auto kernels_made = [] {
    return at::cuda::jit_counters().compiles + at::cuda::jit_counters().disk_hits;
  };
  // A thread of its own has no specialised kernel at hand.
  std::jthread([&] {
    GetParam().op(at::randn({6, 40}).cuda());
    const uint64_t made = kernels_made();
    for (const auto& [rows, columns] :
         {std::pair{1, 1}, {1, 77}, {300, 1}, {3, 5}, {64, 256}, {33, 1001}, {2, 40'000}}) {
      const Tensor x = at::randn({rows, columns});
      const Tensor expected = GetParam().op(x).to(at::kDouble);
      EXPECT_TRUE(at::allclose(GetParam().op(x.cuda()).cpu().to(at::kDouble), expected, 1e-4, 1e-3))
          << x.sizes();
      EXPECT_EQ(kernels_made(), made) << x.sizes();
    }
  }).join();
}

INSTANTIATE_TEST_SUITE_P(, GeneralKernel, testing::ValuesIn(kCases),
                         [](const auto& test) { return test.param.name; });

class GroupNormMethod : public testing::TestWithParam<int64_t> {};

TEST_P(GroupNormMethod, ThatHasRunStandsInForTheOther) {
  SCONCE_NEEDS_GPU();
  const sconce_test::TempFolder cache;
  SCONCE_IN_CHILD_PROCESS("SCONCE_CACHE_DIR=" + cache.path());
  at::cuda::set_kernel_choice(at::cuda::KernelChoice::FirstReady);
  const auto is_right = [](int64_t pixels) {
    const Tensor x = at::randn({1, 4, pixels});
    return at::allclose(at::group_norm(x.cuda(), 1).cpu(), at::group_norm(x, 1), 1e-4, 1e-3);
  };
  EXPECT_TRUE(is_right(GetParam()));
  const uint64_t waits = at::cuda::jit_counters().waits;
  for (const int64_t pixels : {1, 30'000, 12}) EXPECT_TRUE(is_right(pixels));
  EXPECT_EQ(at::cuda::jit_counters().waits, waits);
}

INSTANTIATE_TEST_SUITE_P(, GroupNormMethod, testing::Values(10, 20'000));

TEST(StandIn, AProductDoesNotWaitForItsOwnKernel) {
  SCONCE_NEEDS_GPU();
  const sconce_test::TempFolder cache;
  SCONCE_IN_CHILD_PROCESS("SCONCE_CACHE_DIR=" + cache.path());
  at::cuda::set_kernel_choice(at::cuda::KernelChoice::FirstReady);
  const Tensor weight = at::randn({256, 256}, at::kHalf);
  const auto is_right = [&](int64_t rows) {
    const Tensor x = at::randn({rows, 256}, at::kHalf);
    return at::allclose(at::linear(x.cuda(), weight.cuda()).cpu(), at::linear(x, weight), 1e-2,
                        1e-2);
  };
  for (const int64_t rows : {200, 3, 12}) EXPECT_TRUE(is_right(rows));
  at::cuda::wait_for_compiles();
  for (const int64_t rows : {200, 3, 12}) EXPECT_TRUE(is_right(rows));
  EXPECT_EQ(at::cuda::jit_counters().compiles, 2);
  EXPECT_EQ(at::cuda::jit_counters().waits, 0);
}

}  // namespace general_kernels_test
