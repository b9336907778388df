// What the trial runs of a library's kernels find, and the memory that they take.

#include <ATen/cuda/CUDAGraph.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/conv/ConvGeometry.h>
#include <ATen/native/cuda/conv/OperandViews.h>
#include <ATen/native/cuda/conv/Probed.h>
#include <ATen/native/cuda/conv/Routes.h>
#include <ATen/native/matmul/Activation.h>
#include <c10/cuda/CUDACachingAllocator.h>

#include <matmul/Support.h>

namespace sconce_test::probes {
namespace {

using namespace at::native;
using namespace at::native::cuda;
using at::Tensor;
namespace allocator = c10::cuda::CUDACachingAllocator;

constexpr int64_t kMiB = 1 << 20;

class Probes : public testing::Test {
 protected:
  void SetUp() override {
    SCONCE_NEEDS_GPU();
    forget_plans();
  }
  void TearDown() override {
    if (has_gpu()) allocator::setMemoryFraction(1, 0);
    forget_plans();
  }

  static int64_t reserved() {
    allocator::emptyCache();
    return allocator::getDeviceStats(0).reserved_bytes[0].current;
  }

  static void leave_only(int64_t bytes) {
    const auto total = static_cast<double>(c10::cuda::device_properties().totalGlobalMem);
    allocator::setMemoryFraction(static_cast<double>(reserved() + bytes) / total, 0);
  }

  static Tensor ones(at::IntArrayRef sizes) { return at::ones(sizes, at::kCUDA); }

  // A right kernel, but for one result that comes out as `stray`.
  static Runner<ConvProblem> probe_with_one_result(std::optional<double> stray,
                                                   std::string_view activation) {
    const Tensor x = ones({2, 4, 9, 9});
    const Tensor weight = ones({4, 4, 3, 3});
    const int64_t one = 1;
    const int64_t beyond_the_filter = 4;
    const ConvGeometry geometry(x, weight, {one, beyond_the_filter, one});
    void* const any = raw_data(x);
    const auto kernel = [stray](const ConvProblem& p) {
      ConvProblem plain = p;
      plain.activation = nullptr;
      generic_candidates(plain, {}).front().build()(plain);
      if (stray) output_view(p)[1][2][7 * 15 + 7].fill_(*stray);
    };
    return probed(kernel, {.shape = geometry.shape,
                           .input = any,
                           .weight = any,
                           .output = any,
                           .activation = parse_activation(activation, at::kFloat)});
  }
};

TEST_F(Probes, OneLostNaNOrInfinityIsEnoughToRefuseAKernel) {
  EXPECT_TRUE(probe_with_one_result(std::nullopt, "relu"));
  EXPECT_FALSE(probe_with_one_result(0, "relu"));
  EXPECT_FALSE(probe_with_one_result(INFINITY, "relu"));
  EXPECT_FALSE(probe_with_one_result(7, "none"));
  EXPECT_TRUE(probe_with_one_result(NAN, "none")) << "the repair mends this";
}

TEST_F(Probes, AProductThatFitsNeedsNoRoomForThem) {
  const Tensor x = ones({1 << 21, 32});
  const Tensor weight = ones({32, 32});
  x[5][0].fill_(NAN);
  leave_only(x.nbytes() + 64 * kMiB);
  const Tensor y = at::fused_linear(x, weight, weight[0], "relu");
  allocator::setMemoryFraction(1, 0);
  EXPECT_EQ(y.isnan().sum().item<int64_t>(), 32);
  EXPECT_EQ((y == 33).sum().item<int64_t>(), y.numel() - 32);
}

TEST_F(Probes, AConvolutionThatFitsNeedsNoRoomForThem) {
  const Tensor x = ones({32, 32, 254, 254});
  const Tensor weight = ones({32, 32, 3, 3});
  x[5][0][9][9].fill_(NAN);
  leave_only(x.nbytes() + 128 * kMiB);
  const Tensor y = at::fused_convolution(x, weight, {}, {}, 1, 1, 1, 1, "relu");
  allocator::setMemoryFraction(1, 0);
  EXPECT_EQ(y.isnan().sum().item<int64_t>(), 32 * 9);
  EXPECT_EQ((y >= 32 * 4).sum().item<int64_t>(), y.numel() - int64_t{32} * 9);
}

TEST_F(Probes, WithoutRoomEveryPassIsRepaired) {
  for (const bool is_channels_last : {false, true}) {
    const auto arranged = [&](const Tensor& t) { return is_channels_last ? channels_last(t) : t; };
    const Tensor x = arranged(whole_numbers({3, 6, 9, 8}));
    const Tensor weight = arranged(whole_numbers({4, 3, 3, 2}));
    const Tensor y = arranged(whole_numbers({3, 4, 5, 5}));
    const int64_t one = 1;
    const int64_t two = 2;
    const ConvGeometry geometry(x, weight, {two, one, one, 2});
    const auto [of_x, of_weight, none] =
        at::convolution_backward(y, x, weight, {}, 2, 1, 1, false, {0}, 2, {true, true, false});
    const Tensor exact[] = {at::conv2d(x, weight, {}, 2, 1, 1, 2), of_x, of_weight};
    for (const int pass : {0, 1, 2}) {
      const Tensor on_gpu[] = {y.cuda(), x.cuda(), weight.cuda()};
      const ConvProblem problem{
          static_cast<ConvPass>(pass), at::kDouble,         geometry.shape,
          raw_data(on_gpu[1]),         raw_data(on_gpu[2]), raw_data(on_gpu[0])};
      const auto makes_only_nan = [&](const ConvProblem& p) {
        TORCH_CHECK_WITH(OutOfMemoryError, p.input == problem.input, "no room for a workspace");
        on_gpu[pass].fill_(NAN);
      };
      probed(makes_only_nan, problem)(problem);
      EXPECT_TRUE(is_exactly(on_gpu[pass], exact[pass])) << pass;
    }
  }
}

TEST_F(Probes, DuringACaptureLeaveNothingReserved) {
  const Tensor x = ones({16, 32, 250, 250});
  const Tensor weight = ones({32, 32, 3, 3});
  const auto growth = [&] {
    const int64_t before = reserved();
    at::cuda::CUDAGraph graph;
    graph.capture([&] { at::conv2d(x, weight); });
    return allocator::getDeviceStats(0).reserved_bytes[0].current - before;
  };
  const int64_t cold = growth();
  EXPECT_LE(cold, growth());
}

}  // namespace
}  // namespace sconce_test::probes
