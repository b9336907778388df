// The libraries on a GPU whose memory is really gone. It would starve any test that ran beside it,
// so it is disabled, and tools/gpu-suite runs it alone.

#include <ATen/ATen.h>
#include <ATen/cuda/CUDAContext.h>

#include <support/Gpu.h>
#include <support/Thrown.h>

namespace sconce_test {
namespace {

using at::Tensor;

// Dropping the result leaves all the device's memory in the cache.
std::vector<c10::DataPtr> take_all_memory() {
  std::vector<c10::DataPtr> blocks;
  for (size_t bytes = size_t{1} << 35; bytes >= size_t{1} << 20;) {
    try {
      blocks.push_back(at::cuda::CUDACachingAllocator::get()->allocate(bytes));
    } catch (const c10::OutOfMemoryError&) {
      bytes /= 2;
    }
  }
  return blocks;
}

TEST(DISABLED_FullDevice, LibrariesGetTheCachesMemoryOrSayThatThereIsNone) {
  SCONCE_NEEDS_GPU();
  const Tensor x = at::ones({1, 16, 16, 16}).cuda();
  {
    const std::vector<c10::DataPtr> held = take_all_memory();
    const auto error = thrown<c10::OutOfMemoryError>(at::cuda::getCurrentCUDABlasHandle);
    std::puts(error.what());
    EXPECT_TRUE(mentions(error.what(), {"asked for", "free of", "used by tensors", "cached"}));
  }
  EXPECT_NE(at::cuda::getCurrentCUDABlasHandle(), nullptr);
  take_all_memory();
  EXPECT_NEAR(at::conv2d(x, x.narrow(2, 0, 3)).cpu().mean().item<float>(), 768, 0.01);
  take_all_memory();
  EXPECT_EQ(x.view({64, 64}).mm(x.view({64, 64})).mean().item<float>(), 64);
}

}  // namespace
}  // namespace sconce_test
