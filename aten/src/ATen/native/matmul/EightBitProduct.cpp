// The products whose factors both have 8 bits.

#include <ATen/ATen.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/matmul/EightBitProblem.h>

namespace at::inline sconce::native {
namespace {

Tensor dense_and_aligned(const Tensor& tensor) {
  const bool fits =
      tensor.is_contiguous() && reinterpret_cast<uintptr_t>(raw_data(tensor)) % 16 == 0;
  return fits ? tensor : tensor.clone(MemoryFormat::Contiguous);
}

EightBitProblem eight_bit_problem(const Tensor& self, const Tensor& mat2, ScalarType dtype) {
  TORCH_CHECK(self.dim() == 2 && mat2.dim() == 2 && self.size(1) == mat2.size(0),
              "cannot multiply ", self.sizes(), " by ", mat2.sizes());
  return {dense_and_aligned(self), dense_and_aligned(mat2.t()),
          allocate({self.size(0), mat2.size(1)}, dtype, common_device({&self, &mat2}))};
}

Tensor solve(const EightBitProblem& problem) {
  if (problem.a.numel() == 0 || problem.b.numel() == 0) {
    multiply_wider_copies(problem);
  } else if (!problem.out.is_meta()) {
    execute(problem.out.device(), problem);
  }
  return problem.out;
}

void check_scale(const Tensor& scale, const char* name, IntArrayRef sizes) {
  TORCH_CHECK(scale.scalar_type() == kFloat && (scale.numel() == 1 || scale.sizes() == sizes), name,
              " must be a single Float, or Floats of sizes ", sizes, ", but is ",
              scale.scalar_type(), scale.sizes());
}

}  // namespace

void multiply_wider_copies(const EightBitProblem& problem) {
  // A double holds any sum of 2^39 such integers' products.
  const bool is_whole = problem.a.scalar_type() == kChar;
  const ScalarType wide = is_whole ? kDouble : kFloat;
  Tensor sums = problem.a.to(wide).mm(problem.b.to(wide).t());
  if (is_whole) {
    sums = sums.to(kLong);
  } else {
    sums.mul_(problem.a_scales.unsqueeze(1)).mul_(problem.b_scales);
    if (problem.bias.defined()) sums.add_(problem.bias);
  }
  problem.out.copy_(sums);
}

Tensor _int_mm(const Tensor& self, const Tensor& mat2) {
  TORCH_CHECK(self.scalar_type() == kChar && mat2.scalar_type() == kChar,
              "both operands must be Char, but are ", self.scalar_type(), " and ",
              mat2.scalar_type());
  return solve(eight_bit_problem(self, mat2, kInt));
}

Tensor _scaled_mm(const Tensor& self, const Tensor& mat2, const Tensor& scale_a,
                  const Tensor& scale_b, const std::optional<Tensor>& bias,
                  const std::optional<Tensor>& scale_result, std::optional<ScalarType> out_dtype,
                  bool use_fast_accum) {
  const Tensor* const shift = given(bias);
  const Tensor* const last_scale = given(scale_result);
  common_device({&self, &scale_a, &scale_b, shift, last_scale});
  TORCH_CHECK(isFloat8Type(self.scalar_type()) && isFloat8Type(mat2.scalar_type()),
              "both operands must be 8-bit floats, but are ", self.scalar_type(), " and ",
              mat2.scalar_type());
  const ScalarType dtype = out_dtype.value_or(self.scalar_type());
  check_floating(dtype);
  const bool is_direct = isReducedFloatingType(dtype) && !isFloat8Type(dtype) &&
                         (shift == nullptr || shift->scalar_type() == dtype);
  EightBitProblem problem = eight_bit_problem(self, mat2, is_direct ? dtype : kFloat);
  const int64_t m = self.size(0);
  const int64_t n = mat2.size(1);
  check_scale(scale_a, "scale_a", {m, 1});
  check_scale(scale_b, "scale_b", {1, n});
  if (last_scale != nullptr) check_scale(*last_scale, "scale_result", {1});
  TORCH_CHECK(shift == nullptr || (shift->numel() == n && shift->is_floating_point()),
              "the bias must have ", n, " floats, but is ", shift->scalar_type(), shift->sizes());

  const bool by_rows = scale_a.numel() != 1 || scale_b.numel() != 1;
  problem.a_scales = dense_and_aligned(scale_a.flatten().expand({by_rows ? m : 1}));
  problem.b_scales = dense_and_aligned(scale_b.flatten().expand({by_rows ? n : 1}));
  problem.fast_sums = use_fast_accum;
  if (is_direct && shift != nullptr) problem.bias = dense_and_aligned(shift->flatten());
  Tensor result = solve(problem);
  if (is_direct) return result;
  if (shift != nullptr) result.add_(shift->flatten().to(kFloat));
  if (last_scale != nullptr && isFloat8Type(dtype)) result.mul_(last_scale->flatten());
  return result.to(dtype);
}

}  // namespace at::inline sconce::native
