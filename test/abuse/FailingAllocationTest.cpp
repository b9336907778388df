// Each allocation inside an op fails in turn, for every family of ops.

#include <ATen/ATen.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/FaultInjection.h>

#include <support/FakeDriver.h>
#include <support/FakeMathLibraries.h>
#include <support/Gpu.h>

namespace sconce_test {
namespace {

using at::Tensor;

// Strided and of mixed types, so that ops need temporaries.
struct Inputs {
  explicit Inputs(at::Device device)
      : matrix(whole_numbers({96, 192}).to(device).slice(1, 0, 192, 2)),
        halves(whole_numbers({96}).to(at::kHalf).to(device)),
        long_row(whole_numbers({1 << 18}).to(device)),
        image(whole_numbers({2, 8, 12, 24}).to(device).slice(3, 0, 24, 2)),
        filter(whole_numbers({8, 8, 3, 3}).to(device)),
        indices(at::randint(0, 96, {96}).to(at::kLong).to(device)) {}

  static Tensor whole_numbers(at::IntArrayRef sizes) {
    return at::randint(-3, 4, sizes).to(at::kFloat);
  }

  Tensor matrix;
  Tensor halves;
  Tensor long_row;
  Tensor image;
  Tensor filter;
  Tensor indices;
};

struct Family {
  const char* name;
  Tensor (*op)(const Inputs&);
};

#define FAMILY(name, expression)                                \
  Family {                                                      \
    name, [](const Inputs& in) -> Tensor { return expression; } \
  }

const Family kFamilies[] = {
    FAMILY("factory", at::arange(100, in.matrix.options())),
    FAMILY("elementwise", in.matrix + in.halves),
    FAMILY("transfer", in.matrix.t().cpu().to(in.matrix.device(), at::kHalf)),
    FAMILY("reshape", in.matrix.t().reshape({-1})),
    FAMILY("cat", at::cat({in.matrix, in.halves.unsqueeze(0)})),
    FAMILY("reduction", in.long_row.sum()),
    FAMILY("arg reduction", std::get<0>(in.matrix.max(0))),
    FAMILY("softmax", in.matrix.softmax(0)),
    FAMILY("layer norm", at::layer_norm(in.matrix, {96})),
    FAMILY("pooling", at::max_pool2d(in.image, {3, 3})),
    FAMILY("scan", in.long_row.cumsum(0)),
    FAMILY("sort", std::get<0>(in.long_row.sort())),
    FAMILY("top-k", std::get<0>(in.matrix.topk(5, 0))),
    FAMILY("gather", in.matrix.index_select(1, in.indices)),
    FAMILY("scatter", in.matrix.index_add(0, in.indices, in.matrix)),
    FAMILY("loss", at::cross_entropy_loss(in.matrix, in.indices)),
    FAMILY("GEMM", at::addmm(in.matrix, in.matrix, in.matrix.t())),
    FAMILY("convolution", at::conv2d(in.image, in.filter)),
};

// Makes allocations fail from the given one on, for as long as the result lives.
using Starve = std::function<std::shared_ptr<void>(int64_t first_failure)>;

void fail_each_in_turn(at::Device device, const Starve& starve,
                       const std::function<int64_t()>& live_allocations, bool computes) {
  const Inputs inputs(device);
  for (const Family& family : kFamilies) {
    SCOPED_TRACE(family.name);
    const Tensor expected = family.op(inputs).cpu();
    const int64_t before = live_allocations();
    Tensor result;
    int64_t failures = 0;
    while (!result.defined()) {
      try {
        const std::shared_ptr<void> guard = starve(failures);
        result = family.op(inputs);
      } catch (const c10::OutOfMemoryError&) {
        ASSERT_EQ(live_allocations(), before) << "after failure " << failures;
        ASSERT_LT(++failures, 100);
      }
    }
    EXPECT_GT(failures, 0);
    EXPECT_TRUE(!computes || at::allclose(result.cpu(), expected, 1e-5, 1e-3));
  }
}

void fail_each_device_allocation(bool computes) {
  namespace allocator = c10::cuda::CUDACachingAllocator;
  allocator::enable(false);
  fail_each_in_turn(
      at::kCUDA,
      [](int64_t first_failure) {
        return std::make_shared<c10::cuda::InjectedFault<decltype(cuMemAlloc)>>(
            c10::cuda::driver().cuMemAlloc, CUDA_ERROR_OUT_OF_MEMORY,
            c10::cuda::FaultSchedule{.skip = first_failure});
      },
      [] { return allocator::getDeviceStats(0).segment[0].current; }, computes);
}

TEST(FailingAllocation, OnTheFakeDriver) {
  SCONCE_ON_FAKE_DRIVER();
  const FakeMathLibraries fakes;
  fail_each_device_allocation(/*computes=*/false);
}

TEST(FailingAllocation, OnTheGpu) {
  SCONCE_NEEDS_GPU();
  SCONCE_IN_CHILD_PROCESS();
  fail_each_device_allocation(/*computes=*/true);
}

struct RationedAllocator final : c10::Allocator {
  c10::DataPtr allocate(size_t bytes) override {
    TORCH_CHECK_WITH(OutOfMemoryError, ration-- > 0, "the ration is used up");
    auto* memory = new c10::DataPtr(original->allocate(bytes));
    ++live;
    return {memory->get(), memory, release, at::kCPU};
  }

  static void release(void* memory) {
    --live;
    delete static_cast<c10::DataPtr*>(memory);
  }

  static inline std::atomic<int64_t> live = 0;
  std::atomic<int64_t> ration = INT64_MAX;
  c10::Allocator* original = c10::GetCPUAllocator();
};

TEST(FailingAllocation, OnTheCpu) {
  SCONCE_IN_CHILD_PROCESS();
  static RationedAllocator allocator;
  c10::SetAllocator(at::kCPU, &allocator, /*priority=*/1);
  fail_each_in_turn(
      at::kCPU,
      [](int64_t first_failure) {
        allocator.ration = first_failure;
        return std::shared_ptr<void>(nullptr, [](void*) { allocator.ration = INT64_MAX; });
      },
      [] { return RationedAllocator::live.load(); }, /*computes=*/true);
}

}  // namespace
}  // namespace sconce_test
