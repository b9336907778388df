// Users' kernels, tensors past 32 bits, and what a warm call costs.

#include <ATen/Fuse.h>
#include <ATen/cuda/JitCache.h>
#include <ATen/cuda/jiterator.h>
#include <c10/cuda/CUDACachingAllocator.h>

#include <support/Differential.h>
#include <support/Throws.h>

namespace sconce_test {
namespace {

using at::Tensor;
using at::cuda::ElementwiseKernel;

class OnGpu : public testing::Test {
 protected:
  void SetUp() override { SCONCE_NEEDS_GPU(); }
};
using UserKernel = OnGpu;
using Huge = OnGpu;

constexpr const char* kAxpby =
    "template <class T> T axpby(T x, T y, T a, T b) { return a * x + b * y; }";

TEST_F(UserKernel, BroadcastsPromotesAndTakesAnyLayoutAndScalars) {
  const ElementwiseKernel axpby(kAxpby, "axpby");
  const Tensor x = at::randn({48, 40}, at::device(at::kCUDA).dtype(at::kHalf)).t();
  const Tensor y = at::arange(48, at::kCUDA);
  const Tensor got = axpby({x, y}, {2, 0.5})[0];
  EXPECT_EQ(got.scalar_type(), at::kHalf);
  EXPECT_TRUE(close(got, x.cpu().to(at::kDouble) * 2 + y.cpu() * 0.5));

  const uint64_t compiles = at::cuda::jit_counters().compiles;
  EXPECT_TRUE(close(axpby({x, y}, {3, 0.0})[0], x.cpu().to(at::kDouble) * 3));
  EXPECT_EQ(at::cuda::jit_counters().compiles, compiles);
}

TEST_F(UserKernel, TakesAScalarBeyondInt64AsBuiltInOpsDo) {
  const ElementwiseKernel axpby(kAxpby, "axpby");
  for (const at::ScalarType dtype : {at::kFloat, at::kLong}) {
    const Tensor x = at::ones(2, at::device(at::kCUDA).dtype(dtype));
    EXPECT_TRUE(same(axpby({x, x}, {SIZE_MAX, 0})[0], x * SIZE_MAX));
  }
}

TEST_F(UserKernel, WorksInPyTorchsSpellingWithSeveralOutputs) {
  const Tensor x = at::tensor({7, -9}, at::kCUDA);
  const auto results = at::cuda::CompileAndLaunchKernel(
      "template <typename T> void split(T x, T by, T& whole, T& rest) { whole = x / by; rest = x % "
      "by; }",
      "split", 2, {x}, {at::Scalar(4)}, true);
  EXPECT_EQ(values_of(results[0]), (std::vector<double>{1, -2}));
  EXPECT_EQ(values_of(results[1]), (std::vector<double>{3, -1}));
}

TEST_F(UserKernel, AnAssertionFailsOneCall) {
  const ElementwiseKernel root(R"(template <class T> T root(T x) {
    return SCONCE_KERNEL_CHECK(x >= 0, x) ? sqrt(x) : x;
  })",
                               "root");
  EXPECT_ERROR(c10::Error, root({at::tensor({4.F, -2.5F}, at::kCUDA)})[0].cpu(), "x >= 0", "-2.5",
               "root.cu:2", "GpuTest.cpp");
  EXPECT_EQ(values_of(root({at::tensor({4.F, 9.F}, at::kCUDA)})[0]), (std::vector<double>{2, 3}));
}

TEST_F(UserKernel, ACompileErrorPointsAtTheUsersLine) {
  const ElementwiseKernel broken("template <class T> T broken(T x) {\n  return x + typo;\n}",
                                 "broken");
  EXPECT_ERROR(c10::Error, broken({at::ones(1, at::kCUDA)}), "broken.cu(2)", "return x + typo;");
}

TEST(UserKernelArguments, AreCheckedBeforeAnythingIsCompiled) {
  EXPECT_ERROR(c10::ValueError, ElementwiseKernel(kAxpby, "f(); evil"), "not the name");
  EXPECT_ERROR(c10::ValueError, ElementwiseKernel(kAxpby, "axpby", 0), "outputs");
  EXPECT_ERROR(c10::Error, ElementwiseKernel(kAxpby, "axpby")({at::ones(1)}), "CUDA");
}

TEST_F(Huge, ElementsPast31And32BitsAreReached) {
  constexpr int64_t kColumns = 65'521;
  const Tensor row = at::randint(1, 100, {kColumns}, at::device(at::kCUDA).dtype(at::kByte));
  for (const int64_t rows : {32'800, 65'600}) {
    const Tensor column = at::randint(1, 100, {rows, 1}, row.options());
    const Tensor sum = column + row;
    const Tensor doubled = sum + sum;
    const Tensor turned = sum.t().contiguous();
    for (const int64_t i : {int64_t{0}, rows / 2, rows - 1}) {
      const Tensor want = row.cpu() + column[i].cpu();
      EXPECT_TRUE(same(sum[i], want));
      EXPECT_TRUE(same(doubled[i], want * 2));
      EXPECT_TRUE(same(turned.select(1, i), want));
    }
  }
  c10::cuda::CUDACachingAllocator::emptyCache();
}

}  // namespace
}  // namespace sconce_test
