#pragma once

#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>

#include <support/numeric/Fixture.h>

namespace numeric_test {

/// For tests on more than 2^32 elements.
class HugeTensor : public testing::Test {
 protected:
  static constexpr int64_t kSide = 66'000;  // Its square is just past 2^32.

  void SetUp() override {
    SCONCE_NEEDS_GPU();
    SCONCE_GPU_TEST_NEEDS(c10::cuda::device_properties().totalGlobalMem >= size_t{32} << 30,
                          "the card has less than 32 GiB");
  }
  void TearDown() override {
    if (sconce_test::has_gpu()) c10::cuda::CUDACachingAllocator::emptyCache();
  }

  /// Ones, and a 9 in the last element but one.
  static Tensor marked(at::ScalarType dtype) {
    Tensor x = at::ones({kSide, kSide}, at::TensorOptions(dtype).device(at::kCUDA));
    x[-1][-2].fill_(9);
    return x;
  }
  static Tensor last(const Tensor& x, int64_t count) { return x.view(-1).slice(0, -count); }
};

}  // namespace numeric_test
