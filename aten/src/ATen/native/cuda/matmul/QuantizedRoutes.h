#pragma once

#include <ATen/native/cuda/plan/KernelSources.h>
#include <ATen/native/cuda/plan/Planner.h>
#include <ATen/native/matmul/QuantizedProblem.h>

namespace at::inline sconce::native::cuda {

template <>
struct Planning<QuantizedProblem> {
  static constexpr char kKind[] = "quantized product";
  static PlanKey::Words key(const QuantizedProblem& p);
  static PlanOptions options(const QuantizedProblem& p);
  static std::span<const Route<QuantizedProblem>> routes();
  static constexpr std::string_view kVendorRoute = "expanded";
  static void rehearse(const QuantizedProblem& p, bool start_library);
  static QuantizedProblem trial(const QuantizedProblem& p, DataPtr& /*scratch*/) { return p; }
};

struct DequantizeVariant {
  ScalarType dtype;
  uint8_t bits;
};

KernelSource kernel_source(const DequantizeVariant& variant);
KernelSource quantized_source(ScalarType dtype, const Expression* activation, int bits, int octets);

}  // namespace at::inline sconce::native::cuda
