#include <ATen/ATen.h>
#include <ATen/Modes.h>
#include <ATen/cuda/CUDAGraph.h>

#include <support/FakeDriver.h>
#include <support/Throws.h>

#include <thread>

namespace sconce_test {
namespace {

TEST(CheckFinite, GoesOnWhileAnotherThreadCaptures) {
  SCONCE_ON_FAKE_DRIVER();
  at::cuda::CUDAGraph().capture([] {
    std::thread([] {
      const at::CheckFiniteGuard guard;
      EXPECT_ERROR(c10::ValueError, at::zeros(1).log(), "an infinity");
    }).join();
  });
}

}  // namespace
}  // namespace sconce_test
