#include <ATen/ATen.h>
#include <ATen/cuda/JitCache.h>
#include <ATen/native/cuda/matmul/LoadedAlgorithms.h>

#include <support/FakeDriver.h>
#include <support/Gpu.h>

#include <thread>

namespace borrow_test {

using namespace std::chrono_literals;
using at::native::GemmProblem;
using at::native::cuda::algorithm_to_borrow;
using at::native::cuda::note_first_call;

GemmProblem product(int64_t m, int64_t n) { return {.dtype = at::kHalf, .m = m, .n = n, .k = 64}; }

TEST(Borrowing, TakesTheNearestRowsAndOnlyJustAfterALoad) {
  SCONCE_ON_FAKE_DRIVER();
  note_first_call(product(100, 64), false, {{1}}, 1us);
  EXPECT_FALSE(algorithm_to_borrow(product(120, 64), false));

  std::optional<cublasLtMatmulAlgo_t> borrowed;
  for (int attempt = 0; attempt < 100 && !borrowed; ++attempt) {  // This thread may lose its core.
    note_first_call(product(1000, 64), false, {{2}}, 3ms);
    EXPECT_FALSE(algorithm_to_borrow(product(1000, 128), false));
    EXPECT_FALSE(algorithm_to_borrow(product(100'000, 64), false));
    borrowed = algorithm_to_borrow(product(150, 64), false);
  }
  EXPECT_EQ(borrowed.value_or(cublasLtMatmulAlgo_t{}).data[0], 1);
  std::this_thread::sleep_for(20ms);
  EXPECT_FALSE(algorithm_to_borrow(product(150, 64), false));
}

TEST(Borrowing, GivesRightAnswersForABurstOfNewRows) {
  SCONCE_NEEDS_GPU();
  SCONCE_IN_CHILD_PROCESS();
  at::cuda::set_kernel_choice(at::cuda::KernelChoice::FirstReady);
  const at::Tensor x = at::randn({3000, 1024}, at::kHalf).cuda();
  const at::Tensor weight = (at::randn({256, 1024}, at::kHalf) / 32).cuda();
  const at::Tensor bias = at::randn({256}, at::kHalf).cuda();
  const at::Tensor expected = at::linear(x, weight, bias).cpu();
  std::vector<at::Tensor> results;
  for (int64_t rows = 17; rows < x.size(0); rows += rows / 7)
    results.push_back(at::linear(x.slice(0, 0, rows), weight, bias));
  for (const at::Tensor& result : results)
    EXPECT_TRUE(at::allclose(result.cpu(), expected.slice(0, 0, result.size(0)), 1e-2, 1e-2));
}

}  // namespace borrow_test
