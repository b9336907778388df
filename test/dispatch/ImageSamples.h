#pragma once

#include <ATen/ATen.h>
#include <ATen/core/function_schema.h>

namespace sconce_test {

/// A value for an argument of a pooling or a resampling, where it depends on the op's rank.
inline std::optional<c10::IValue> image_sample(const std::string& op, const c10::Argument& argument,
                                               at::Device device) {
  const auto has = [&](const char* part) { return op.find(part) != std::string::npos; };
  if (!has("pool") && !has("upsample") && !has("grid_")) return std::nullopt;
  const int64_t rank = has("1d") ? 1 : has("3d") ? 3 : 2;
  const std::string& name = argument.name();
  at::DimVector sizes(rank + 2, 2);
  if (name == "size") return at::IntArrayRef(sizes).vec();
  if (name == "output_size") return std::vector<int64_t>(rank, 3);
  if (name == "kernel_size") return std::vector<int64_t>(rank, 2);
  if (name == "scale_factors") return c10::IValue();
  if (name == "interpolation_mode") return 0;
  if (name == "theta") return at::randn({2, 2, 3}, device);
  if (name == "grid") sizes.back() = rank;
  if (argument.type_name() == "Tensor") return at::randn(sizes, device);
  return std::nullopt;
}

}  // namespace sconce_test
