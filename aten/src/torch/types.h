#pragma once

#include <ATen/ATen.h>
#include <ATen/core/Dict.h>
#include <torch/TensorLiteral.h>
#include <torch/library.h>

// Code written for PyTorch counts on getting these from here.
#include <cfloat>
#include <climits>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <numeric>
#include <set>
#include <sstream>
#include <unordered_map>
#include <unordered_set>

namespace torch::inline sconce {

using namespace at;

using Dtype = at::ScalarType;

inline constexpr Dtype kUInt8 = at::kByte;
inline constexpr Dtype kInt8 = at::kChar;
inline constexpr Dtype kInt16 = at::kShort;
inline constexpr Dtype kInt32 = at::kInt;
inline constexpr Dtype kInt64 = at::kLong;
inline constexpr Dtype kFloat16 = at::kHalf;
inline constexpr Dtype kFloat32 = at::kFloat;
inline constexpr Dtype kFloat64 = at::kDouble;
inline constexpr Dtype kU8 = kUInt8;
inline constexpr Dtype kI8 = kInt8;
inline constexpr Dtype kI16 = kInt16;
inline constexpr Dtype kI32 = kInt32;
inline constexpr Dtype kI64 = kInt64;
inline constexpr Dtype kF16 = kFloat16;
inline constexpr Dtype kF32 = kFloat32;
inline constexpr Dtype kF64 = kFloat64;

}  // namespace torch::inline sconce
