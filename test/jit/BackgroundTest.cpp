#include <ATen/ATen.h>
#include <ATen/cuda/CUDAGraph.h>
#include <ATen/cuda/JitCache.h>
#include <ATen/cuda/NVRTC.h>
#include <ATen/cuda/jit/Background.h>
#include <ATen/cuda/jit/BlobStore.h>
#include <ATen/native/cuda/common/CurrentDevice.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/FaultInjection.h>

#include <support/FakeDriver.h>
#include <support/Fork.h>
#include <support/TempFolder.h>

#include <thread>

namespace background_test {

using at::cuda::jit_counters;
using at::cuda::KernelChoice;
using at::cuda::jit::KernelSource;
namespace background = at::cuda::jit::background;

/// A family whose general kernel is that of size 0. A negative size does not compile.
struct SizedVariant {
  int32_t size;
};

KernelSource kernel_source(const SizedVariant& variant) {
  return {"template <int N> __global__ void sized(int* p) { static_assert(N >= 0); *p = N; }",
          "sized<" + std::to_string(variant.size) + ">"};
}

int size_chosen_for(int size) {
  struct Plan {
    SizedVariant variant;
  };
  const auto policy = [&](const at::native::cuda::Card& card) {
    return Plan{{card.general ? 0 : size}};
  };
  return at::native::cuda::CurrentDevice().choose(policy).plan.variant.size;
}

/// Holds up every compile but those of the thread that made it.
class HeldCompiles {
 public:
  ~HeldCompiles() {
    release();
    at::cuda::wait_for_compiles();
  }
  void release() {
    is_held_ = false;
    is_held_.notify_all();
  }

 private:
  std::atomic<bool> is_held_ = true;
  std::shared_ptr<void> replaced_{new c10::cuda::ReplacedEntry(
      at::cuda::nvrtc().nvrtcCompileProgram, [this](auto... arguments) {
        if (gettid() != getpid()) is_held_.wait(true);
        return at::cuda::nvrtc().nvrtcCompileProgram.call_library(arguments...);
      })};
};

class Background : public testing::Test {
 protected:
  sconce_test::TempFolder folder_;
};

void use_fake_driver() {
  sconce_test::fake_driver::install();
  c10::cuda::set_device(0);
  at::cuda::set_kernel_choice(KernelChoice::FirstReady);
}

#define WITH_EMPTY_CACHE()                                       \
  SCONCE_IN_CHILD_PROCESS("SCONCE_CACHE_DIR=" + folder_.path()); \
  use_fake_driver()

TEST_F(Background, TheGeneralKernelServesUntilTheOtherIsCompiled) {
  WITH_EMPTY_CACHE();
  EXPECT_EQ(size_chosen_for(0), 0);
  at::cuda::wait_for_compiles();
  const uint64_t waits = jit_counters().waits;
  HeldCompiles held;
  EXPECT_EQ(size_chosen_for(5), 0);
  EXPECT_EQ(size_chosen_for(5), 0);
  EXPECT_TRUE(at::cuda::compiles_are_pending());
  held.release();
  at::cuda::wait_for_compiles();
  EXPECT_FALSE(at::cuda::compiles_are_pending());
  EXPECT_EQ(size_chosen_for(5), 5);
  EXPECT_EQ(jit_counters().waits, waits);
  EXPECT_EQ(jit_counters().compiles, 2);
}

TEST_F(Background, AKernelOnDiskIsUsedAtOnceAndStillBringsTheGeneralOne) {
  WITH_EMPTY_CACHE();
  const cudaDeviceProp& card = c10::cuda::device_properties();
  compile_cached(kernel_source({5}), 10 * card.major + card.minor,
                 at::cuda::jit::BlobStore::global());
  EXPECT_EQ(size_chosen_for(5), 5);
  const uint64_t waits = jit_counters().waits;
  const HeldCompiles held;
  EXPECT_EQ(size_chosen_for(6), 0);
  EXPECT_EQ(jit_counters().waits, waits);
}

TEST_F(Background, DeterminismAndCapturesWait) {
  WITH_EMPTY_CACHE();
  at::globalContext().setDeterministicAlgorithms(true);
  EXPECT_EQ(size_chosen_for(1), 1);
  at::globalContext().setDeterministicAlgorithms(false);

  const c10::cuda::CUDAStreamGuard guard(c10::cuda::getStreamFromPool());
  at::cuda::CUDAGraph graph;
  graph.capture_begin();
  EXPECT_EQ(size_chosen_for(2), 2);
  graph.capture_end();
  EXPECT_EQ(jit_counters().compiles, 2);
}

TEST_F(Background, AFailedCompileIsThrownByTheNextCall) {
  WITH_EMPTY_CACHE();
  EXPECT_EQ(size_chosen_for(-1), 0);
  at::cuda::wait_for_compiles();
  EXPECT_THROW(size_chosen_for(-1), c10::NVRTCError);
}

TEST_F(Background, TheQueueIsBoundedAndExitDropsIt) {
  const sconce_test::ProcessResult child = sconce_test::run_in_child(
      [] {
        use_fake_driver();
        size_chosen_for(0);
        static HeldCompiles& held = *new HeldCompiles;
        for (size_t size = 1; size <= 2 * background::kMostQueued; ++size) {
          background::start(std::to_string(size), kernel_source({static_cast<int32_t>(size)}), 90,
                            background::Urgency::Later);
        }
        EXPECT_EQ(background::progress("1"), background::Progress::Pending);
        EXPECT_EQ(background::progress("500"), background::Progress::Unknown);
        EXPECT_EQ(size_chosen_for(1000), 0);
        held.release();
      },
      {"SCONCE_CACHE_DIR=" + folder_.path()});
  EXPECT_EQ(child.exit_code, 0) << child.out << child.err;
  EXPECT_LT(folder_.count_entries(), background::kMostQueued);
}

TEST_F(Background, ExitDuringTheFirstCompileFinishesIt) {
  const sconce_test::ProcessResult child = sconce_test::run_in_child(
      [] {
        background::start("key", kernel_source({1}), 90, background::Urgency::Later);
        while (jit_counters().compiles == 0) std::this_thread::yield();
      },
      {"SCONCE_CACHE_DIR=" + folder_.path()});
  EXPECT_EQ(child.exit_code, 0) << child.out << child.err;
  EXPECT_EQ(folder_.count_entries(), 1);
}

TEST_F(Background, AChildOfAForkCanCompileAndTheParentGoesOn) {
  SCONCE_IN_CHILD_PROCESS("SCONCE_CACHE_DIR=" + folder_.path());
  for (const int size : {1, 2, 3})
    background::start(std::to_string(size), kernel_source({size}), 90, background::Urgency::Later);
  while (jit_counters().compiles == 0) std::this_thread::yield();
  sconce_test::expect_success_in_fork([] {
    EXPECT_FALSE(at::cuda::compiles_are_pending());
    EXPECT_FALSE(compile(kernel_source({4}), 90).image.empty());
  });
  at::cuda::wait_for_compiles();
  EXPECT_TRUE(background::take("3"));
}

}  // namespace background_test
