#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGraph.h>
#include <c10/cuda/internal/memory/ScratchPool.h>

#include <support/FakeDriver.h>

namespace sconce_test {
namespace {

using c10::cuda::detail::ScratchPool;

constexpr size_t kScratchBytes = size_t{40} << 20;

void* any_scratch_block() {
  return c10::cuda::CUDACachingAllocator::get()->allocate(kScratchBytes).get();
}

// A graph with one temporary.
struct ScratchGraph {
  ScratchGraph() {
    const auto held = ScratchPool::of(c10::cuda::getCurrentCUDAStream());
    pool = held;
    graph.capture([&] { address = any_scratch_block(); }, held->id);
  }

  std::weak_ptr<ScratchPool> pool;
  c10::cuda::CUDAGraph graph;
  void* address = nullptr;
};

TEST(ScratchPools, BorrowFromTheirStreamUntilTheirLastGraphGoes) {
  SCONCE_ON_FAKE_DRIVER();
  void* const cached = any_scratch_block();
  {
    const std::array<ScratchGraph, 2> graphs;
    EXPECT_EQ(graphs[0].address, cached);
    EXPECT_EQ(graphs[1].address, cached);
  }
  EXPECT_EQ(any_scratch_block(), cached);
  const ScratchGraph graph;
  EXPECT_NE(any_scratch_block(), graph.address);
}

TEST(ScratchPools, AreTakenBackUnlessHeld) {
  SCONCE_ON_FAKE_DRIVER(.memory_bytes = kScratchBytes * 3 / 2);
  const ScratchGraph graph;
  {
    const auto held = graph.pool.lock();
    EXPECT_THROW(any_scratch_block(), c10::OutOfMemoryError);
  }
  EXPECT_FALSE(graph.pool.expired());
  EXPECT_NE(any_scratch_block(), nullptr);
  EXPECT_TRUE(graph.pool.expired());
}

}  // namespace
}  // namespace sconce_test
