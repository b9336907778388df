#include <c10/cuda/internal/memory/StreamCache.h>
#include <c10/util/ScopeGuard.h>

#include <program/cuda/Replays.h>
#include <support/FakeDriver.h>

namespace sconce_test {
namespace {

namespace allocator = c10::cuda::CUDACachingAllocator;

constexpr int64_t kMiB = 1 << 20;
constexpr int64_t kLargeFloats = 3 * kMiB;

int64_t reserved_bytes() { return allocator::getDeviceStats(0).reserved_bytes[0].current; }

// Its intermediates are large, and its input and result are not.
Sketch spread_and_summed() {
  Sketch sketch;
  const Term spread = sketch("repeat", {sketch.input(at::ones({1})), list_of({kLargeFloats})});
  sketch.output(sketch("sum", {flipped(sketch, spread, 4)}));
  return sketch;
}

TEST_F(ProgramReplay, CopiesNoLargeInputOrResult) {
  Sketch sketch;
  sketch.output(flipped(sketch, sketch.input(at::ones({kLargeFloats}))));
  const Built built = on_gpu(sketch);
  const at::Tensor x = at::rand({kLargeFloats}, gpu());
  const at::Tensor other = x + 1;
  const std::vector<at::Tensor> kept{built({x})[0], built({x})[0], built({other})[0],
                                     built({other})[0]};
  {
    const auto replays = count_replays();
    const auto launches = count_launches();
    built({x});
    EXPECT_EQ(replays.count(), 1);
    EXPECT_EQ(launches.count(), 1);
  }
  for (size_t i = 0; i < kept.size(); ++i) EXPECT_TRUE(kept[i].equal(i < 2 ? x : other));
}

TEST_F(ProgramReplay, FindsRoomForAWritersLargeResultBeforeItWrites) {
  Sketch sketch;
  Term count = sketch.weight(at::zeros({1}));
  for (int i = 0; i < 16; ++i) count = sketch("add_.Tensor", {count, 1});
  sketch.output(sketch("repeat", {count, list_of({kLargeFloats})}));
  const Built built = on_gpu(sketch);
  const auto last = [&] { return built({})[0][-1].item<double>(); };
  EXPECT_EQ(last(), 16);
  const auto replays = count_replays();
  EXPECT_EQ(last(), 32);
  EXPECT_EQ(replays.count(), 1);

  // There is room for the graph's own copy, or for the caller's.
  const auto total = static_cast<double>(c10::cuda::device_properties().totalGlobalMem);
  const at::Tensor held = built({})[0];
  allocator::setMemoryFraction(static_cast<double>(reserved_bytes() + kMiB) / total, 0);
  const auto restore = c10::make_scope_exit([] { allocator::setMemoryFraction(1, 0); });
  EXPECT_EQ(last(), 64);
  EXPECT_EQ(held[0].item<double>(), 48);
}

TEST_F(ProgramReplay, TakesNoMoreMemoryThanAFirstCall) {
  const Sketch sketch = spread_and_summed();
  const Built programs[] = {on_gpu(sketch), on_gpu(sketch), on_gpu(sketch)};
  const at::Tensor x = at::ones({1}, gpu());
  allocator::emptyCache();
  for (const Built& program : programs) program({x});
  const int64_t before = reserved_bytes();
  const auto replays = count_replays();
  for (const Built& program : programs) EXPECT_EQ(program({x})[0].item<double>(), kLargeFloats);
  EXPECT_EQ(replays.count(), 3);
  EXPECT_LE(reserved_bytes(), before + 2 * kMiB);
}

TEST_F(ProgramReplay, KeepsOneFormOfAFoldedWeightOnTheGpu) {
  const auto tensor_bytes = [](bool optimize) {
    allocator::emptyCache();
    const int64_t before = allocator::getDeviceStats(0).allocated_bytes[0].current;
    const at::Program layers =
        at::Program::load(program_path("layers"), {.device = at::kCUDA, .optimize = optimize});
    const int64_t after = allocator::getDeviceStats(0).allocated_bytes[0].current;
    const at::Tensor original = layers.buffer("conv.weight");
    EXPECT_TRUE(original.is_cuda());
    EXPECT_TRUE(original.cpu().equal(load_program("layers").buffer("conv.weight")));
    return after - before;
  };
  EXPECT_LT(tensor_bytes(true), tensor_bytes(false));
}

TEST(PassingMemory, TakesThePlaceOfFreeSegmentsAndLeavesNone) {
  SCONCE_ON_FAKE_DRIVER();
  const auto use = [](int64_t mebibytes) {
    at::empty({mebibytes * kMiB}, at::device(at::kCUDA).dtype(at::kByte));
  };
  const auto pass = [&](int64_t mebibytes) {
    const c10::cuda::detail::PassingMemory passing(kMiB);
    use(mebibytes);
  };
  use(30);
  pass(20);
  EXPECT_EQ(reserved_bytes(), 30 * kMiB);
  pass(40);
  EXPECT_EQ(reserved_bytes(), 0);
  EXPECT_EQ(allocator::getDeviceStats(0).reserved_bytes[0].peak, 40 * kMiB);
}

TEST_F(ProgramReplay, GivesItsMemoryToWhoeverRunsShort) {
  const Built built = on_gpu(spread_and_summed());
  const at::Tensor x = at::ones({1}, gpu());
  allocator::emptyCache();
  for (int call = 0; call < 2; ++call) built({x});
  const auto total = static_cast<double>(c10::cuda::device_properties().totalGlobalMem);
  allocator::setMemoryFraction(static_cast<double>(reserved_bytes() + 3 * kMiB) / total, 0);
  const auto restore = c10::make_scope_exit([] { allocator::setMemoryFraction(1, 0); });
  {
    const at::Tensor hoard = at::zeros({2 * kLargeFloats}, gpu());
    EXPECT_THROW(built({x}), c10::OutOfMemoryError);
    EXPECT_FALSE(hoard.any().item<bool>());
  }
  const auto replays = count_replays();
  for (int call = 0; call < 3; ++call) EXPECT_EQ(built({x})[0].item<double>(), kLargeFloats);
  EXPECT_GT(replays.count(), 0);
}

TEST_F(ProgramReplay, KeepsFewGraphsUnderEndlessShapesAndCapturesSeldom) {
  Sketch sketch;
  sketch.output(flipped(sketch, sketch.input(at::ones({4}))));
  const Built built = on_gpu(sketch);
  const Calls made(c10::cuda::driver().cuGraphInstantiate);
  const Calls destroyed(c10::cuda::driver().cuGraphExecDestroy);
  constexpr int kMostShapes = at::program::Shortcuts::kMostShapes;
  for (int length = 1; length <= 3 * kMostShapes; ++length) {
    for (int call = 0; call < 2; ++call) built({at::empty({length}, gpu())});
    ASSERT_LE(made.count() - destroyed.count(), kMostShapes);
  }
  EXPECT_GE(made.count(), kMostShapes);
  EXPECT_LE(made.count(), kMostShapes * 5 / 4);
}

}  // namespace
}  // namespace sconce_test
