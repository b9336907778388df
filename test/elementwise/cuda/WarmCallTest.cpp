// A second call does no cold work. The fake driver makes this countable without a GPU.

#include <ATen/ATen.h>
#include <ATen/Fuse.h>
#include <ATen/cuda/JitCache.h>

#include <support/FakeDriver.h>

#include <cstdlib>

namespace {
thread_local int64_t heap_allocations = 0;
}

// NOLINTBEGIN(misc-new-delete-overloads): the other forms call these
void* operator new(size_t bytes) {
  ++heap_allocations;
  void* block = std::malloc(std::max<size_t>(bytes, 1));
  return block != nullptr ? block : throw std::bad_alloc();
}
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(bytes);
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t /*bytes*/) noexcept { std::free(block); }
// NOLINTEND(misc-new-delete-overloads)

namespace sconce_test {
namespace {

using at::Tensor;

template <class Op>
void expect_warm(const char* name, const Op& op, int64_t kernel_lookups = 1) {
  SCOPED_TRACE(name);
  op();
  const at::cuda::JitCounters before = at::cuda::jit_counters();
  const fake_driver::Counts driver = fake_driver::counts();
  [[maybe_unused]] const int64_t allocations = heap_allocations;
  op();
#ifndef __SANITIZE_ADDRESS__  // under which tensor objects are not recycled
  EXPECT_EQ(heap_allocations, allocations);
#endif
  const at::cuda::JitCounters after = at::cuda::jit_counters();
  EXPECT_EQ(after.compiles + after.disk_hits, before.compiles + before.disk_hits);
  EXPECT_EQ(after.shared_lookups, before.shared_lookups);
  EXPECT_EQ(after.thread_lookups, before.thread_lookups + kernel_lookups);
  EXPECT_EQ(fake_driver::counts().launches, driver.launches + 1);
  EXPECT_EQ(fake_driver::counts().device_allocations, driver.device_allocations);
  EXPECT_EQ(fake_driver::counts().synchronizations, driver.synchronizations);
}

TEST(WarmCall, IsOneLookupAndOneLaunch) {
  SCONCE_ON_FAKE_DRIVER();
  Tensor x = at::empty({32, 32}, at::kCUDA);
  const Tensor row = at::empty(32, at::kCUDA);
  const auto fused = at::fuse([](const Tensor& a, const Tensor& b) { return at::silu(a) * a + b; },
                              at::Record::OncePerSignature);
  double number = 1;
  expect_warm("add", [&] { return x + x; });
  expect_warm("broadcast", [&] { return x + row; });
  expect_warm("another number", [&] { return x * ++number; });
  expect_warm("in place", [&] { x.add_(x); });
  expect_warm("fused", [&] { return fused(x, row); });
  expect_warm("sum", [&] { return x.sum(); });
}

// A plan holds its kernel, so none is looked up.
TEST(WarmCall, OfAProductIsOneLaunch) {
  SCONCE_ON_FAKE_DRIVER();
  const Tensor x = at::empty({32, 32}, at::TensorOptions(at::kCUDA).dtype(at::kHalf));
  const Tensor row = x[0];
  expect_warm("mm", [&] { return x.mm(x); }, 0);
  expect_warm("relu", [&] { return at::fused_linear(x, x, row, "relu"); }, 0);
  expect_warm("residual", [&] { return at::fused_linear(x, x, row, "silu", x); }, 0);
}

}  // namespace
}  // namespace sconce_test
