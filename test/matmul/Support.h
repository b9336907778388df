#pragma once

#include <ATen/ATen.h>

#include <gtest/gtest.h>
#include <support/Gpu.h>

#include <cmath>

namespace sconce_test {

/// A float64 CPU tensor of whole numbers from -2 to 2. Sums of their products are exact in float,
/// in any order, so every dtype must give the reference result to the last bit.
inline at::Tensor whole_numbers(at::IntArrayRef sizes) {
  return at::randint(-2, 3, sizes).to(at::kDouble);
}

inline at::Tensor as_dtype(const at::Tensor& exact, at::ScalarType dtype) {
  return (at::isFloatingType(dtype) ? exact : exact.to(at::kLong)).to(dtype);
}

inline testing::AssertionResult is_exactly(const at::Tensor& got, const at::Tensor& exact) {
  if (got.sizes() != exact.sizes())
    return testing::AssertionFailure() << c10::str(got.sizes(), " is not ", exact.sizes());
  const at::Tensor wrong = got.cpu() != as_dtype(exact.cpu(), got.scalar_type());
  const auto count = wrong.sum().item<int64_t>();
  if (count == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure() << count << " of " << got.numel() << " elements differ";
}

inline double relative_error(const at::Tensor& got, const at::Tensor& exact) {
  const at::Tensor difference = got.cpu().to(at::kDouble) - exact;
  return std::sqrt((difference * difference).sum().item<double>() /
                   (exact * exact).sum().item<double>());
}

inline at::Tensor channels_last(const at::Tensor& tensor) {
  if (tensor.dim() < 4) return tensor;
  return tensor.contiguous(tensor.dim() == 4 ? at::MemoryFormat::ChannelsLast
                                             : at::MemoryFormat::ChannelsLast3d);
}

/// Runs a test on the CPU and on CUDA.
class OnEachDevice : public testing::TestWithParam<at::DeviceType> {
 protected:
  void SetUp() override {
    if (GetParam() == at::kCUDA) SCONCE_NEEDS_GPU();
    at::manual_seed(7);
  }

  at::Device device() const { return GetParam(); }
  at::Tensor here(const at::Tensor& exact, at::ScalarType dtype = at::kFloat) const {
    return as_dtype(exact, dtype).to(device());
  }
};

#define SCONCE_ON_EACH_DEVICE(Suite)                                      \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(at::kCPU, at::kCUDA), \
                           [](const auto& info) { return info.index == 0 ? "cpu" : "cuda"; })

inline constexpr at::ScalarType kProductDtypes[] = {at::kHalf,   at::kBFloat16, at::kFloat,
                                                    at::kDouble, at::kChar,     at::kLong};

/// By the ordinary op that a fused op's `activation` names.
inline at::Tensor activated(const at::Tensor& x, std::string_view name) {
  if (name == "none") return x;
  if (name == "relu") return at::relu(x);
  if (name == "gelu") return at::gelu(x);
  if (name == "gelu_tanh") return at::gelu(x, "tanh");
  if (name == "silu") return at::silu(x);
  TORCH_CHECK(name == "hardswish", "no reference for ", name);
  return at::hardswish(x);
}

/// The library mentions the last nowhere but in its functor and its schema.
inline constexpr const char* kActivations[] = {"none",      "relu", "gelu",
                                               "gelu_tanh", "silu", "hardswish"};

}  // namespace sconce_test
