#pragma once

#include <torch/enum.h>
#include <torch/types.h>

#include <optional>
#include <vector>

/// A member with a getter, and a setter that chains.
#define SCONCE_OPTION(Type, name)              \
 public:                                       \
  auto& name(Type given) {                     \
    name##_ = std::move(given);                \
    return *this;                              \
  }                                            \
  const Type& name() const { return name##_; } \
  Type& name() { return name##_; }             \
                                               \
 private:                                      \
  Type name##_

namespace torch::nn::inline sconce::functional {

struct CosineSimilarityFuncOptions {
  SCONCE_OPTION(int64_t, dim) = 1;
  SCONCE_OPTION(double, eps) = 1e-8;
};

struct InterpolateFuncOptions {
  using mode_t =
      std::variant<enumtype::kNearest, enumtype::kLinear, enumtype::kBilinear, enumtype::kBicubic,
                   enumtype::kTrilinear, enumtype::kArea, enumtype::kNearestExact>;

  SCONCE_OPTION(std::optional<std::vector<int64_t>>, size);
  SCONCE_OPTION(std::optional<std::vector<double>>, scale_factor);
  SCONCE_OPTION(mode_t, mode) = kNearest;
  SCONCE_OPTION(std::optional<bool>, align_corners);
  /// If true, scale_factor only chooses the size, and the ratio of the sizes places the pixels.
  SCONCE_OPTION(std::optional<bool>, recompute_scale_factor);
  SCONCE_OPTION(bool, antialias) = false;
};

struct NormalizeFuncOptions {
  SCONCE_OPTION(double, p) = 2;
  SCONCE_OPTION(int64_t, dim) = 1;
  SCONCE_OPTION(double, eps) = 1e-12;
  SCONCE_OPTION(std::optional<Tensor>, out);
};

struct PadFuncOptions {
  using mode_t = std::variant<enumtype::kConstant, enumtype::kReflect, enumtype::kReplicate,
                              enumtype::kCircular>;

  PadFuncOptions(std::vector<int64_t> pad) : pad_(std::move(pad)) {}

  SCONCE_OPTION(std::vector<int64_t>, pad);
  SCONCE_OPTION(mode_t, mode) = kConstant;
  SCONCE_OPTION(double, value) = 0;
};

struct SoftmaxFuncOptions {
  SoftmaxFuncOptions(int64_t dim) : dim_(dim) {}

  SCONCE_OPTION(int64_t, dim);
  SCONCE_OPTION(std::optional<Dtype>, dtype);
};

}  // namespace torch::nn::inline sconce::functional

#undef SCONCE_OPTION
