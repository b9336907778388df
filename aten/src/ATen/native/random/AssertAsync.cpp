// Assertions on data, which do not wait for the device.
#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/random/Sampling.h>

namespace at::inline sconce::native {
namespace {

std::string spelled_out(IntArrayRef /*values*/, IntArrayRef letters) {
  return {letters.begin(), letters.end()};
}

}  // namespace

// The check of probabilities serves: it is given 0 for true, and -1 for false.
void _assert_async(const Tensor& self, std::string_view assert_msg) {
  TORCH_CHECK(self.numel() == 1, "expected one element, but the sizes are ", self.sizes());
  if (assert_msg.empty()) assert_msg = "an assertion failed";
  const DimVector letters(assert_msg.begin(), assert_msg.end());
  const Tensor verdict = self.ne(0).to(kFloat).sub_(1);
  execute(self.device(),
          ChancesProblem{math::Chances::Probabilities, verdict, spelled_out, letters});
}

void _assert_async(const Tensor& self) { native::_assert_async(self, ""); }

Tensor _functional_assert_async(const Tensor& self, std::string_view assert_msg,
                                const Tensor& dep_token) {
  native::_assert_async(self, assert_msg);
  return dep_token.clone();
}

}  // namespace at::inline sconce::native
