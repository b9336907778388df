// The ops that read weights in 8 or 4 bits.

#include <ATen/ATen.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/common/Geometry.h>
#include <ATen/native/matmul/Activation.h>
#include <ATen/native/matmul/Product.h>
#include <ATen/native/matmul/QuantizedOperand.h>
#include <ATen/native/matmul/QuantizedProblem.h>

namespace at::inline sconce::native {
namespace {

// As a matrix whose rows are `length` adjacent elements. `held` comes to own it.
Matrix adjacent_rows(const Tensor& tensor, int64_t length, Tensor& held) {
  if (tensor.is_contiguous()) return {raw_data(tensor), length};
  held = tensor.reshape({-1, length});
  if (held.stride(1) != 1 || held.stride(0) < length) held = held.contiguous();
  return {raw_data(held), held.size(0) > 1 ? held.stride(0) : length};
}

}  // namespace

QuantizedOperand::QuantizedOperand(const Tensor& values, const Tensor& scales) {
  common_device({&values, &scales});
  const bool is_int4 = values.scalar_type() == kByte;
  TORCH_CHECK(is_int4 || values.scalar_type() == kChar,
              "the values must be Char, or Byte for pairs of 4 bits, but are ",
              values.scalar_type());
  TORCH_CHECK(is_scale_type(scales.scalar_type()),
              "the scales must be Float, Half or BFloat16, but are ", scales.scalar_type());
  const auto leading = [](const Tensor& t) { return t.sizes().slice(0, t.dim() - 1); };
  bool fit = values.dim() > 0 && scales.dim() > 0 && leading(values) == leading(scales);
  if (fit) {
    rows.rows =
        values.dim() == 2 ? values.size(0) : values.numel() / std::max<int64_t>(values.size(-1), 1);
    rows.depth = values.size(-1) * (is_int4 ? 2 : 1);
    if (is_int4) rows.group_size = rows.depth / std::max<int64_t>(scales.size(-1) / 2, 1);
    fit = rows.depth == 0 ||
          (rows.group_size % math::kInt4Run == 0 && rows.bits() == (is_int4 ? 4 : 8) &&
           rows.row_scales() == scales.size(-1) && (!is_int4 || rows.depth % rows.group_size == 0));
  }
  TORCH_CHECK(fit, "scales of sizes ", scales.sizes(), " do not fit ", is_int4 ? 4 : 8,
              "-bit values of sizes ", values.sizes(), ": a row needs ",
              is_int4 ? "two for each group of a multiple of 32 values" : "one");
  rows.values = raw_data(values_ = values.contiguous());
  rows.scales = raw_data(scales_ = scales.contiguous());
}

Tensor dequantize_rows(const Tensor& values, const Tensor& scales) {
  const QuantizedOperand weight(values, scales);
  DimVector sizes(values.sizes());
  sizes.back() = weight.rows.depth;
  Tensor result = allocate(sizes, scales.scalar_type(), values.device());
  if (result.numel() != 0)
    execute(values.device(),
            DequantizeProblem{scales.scalar_type(), weight.rows, raw_data(result)});
  return result;
}

Tensor quantized_linear(const Tensor& input, const Tensor& values, const Tensor& scales,
                        const std::optional<Tensor>& bias, std::string_view activation,
                        const std::optional<Tensor>& residual) {
  const QuantizedOperand weight(values, scales);
  const Tensor* const shift = given(bias);
  const Tensor* const addend = given(residual);
  check_factors(input, {&scales, shift, addend});
  const int64_t n = weight.rows.rows;
  const int64_t k = weight.rows.depth;
  TORCH_CHECK(values.dim() == 2 && input.dim() > 0 && input.size(-1) == k, "cannot apply ",
              weight.rows.bits(), "-bit values of sizes ", values.sizes(), " to an input of sizes ",
              input.sizes());
  DimVector sizes(input.sizes());
  sizes.back() = n;
  if (input.numel() == 0 || n == 0 || (shift != nullptr && shift->sizes() != IntArrayRef(n)))
    return at::fused_linear(input, native::dequantize_rows(values, scales), bias, activation,
                            residual);
  TORCH_CHECK(addend == nullptr || broadcasts_to(addend->sizes(), sizes), "cannot add ",
              addend->sizes(), " to a product of sizes ", IntArrayRef(sizes));

  const ScalarType dtype = input.scalar_type();
  Tensor result = allocate(sizes, dtype, input.device());
  Tensor held[3];
  GemmProblem product{.dtype = dtype,
                      .m = input.numel() / k,
                      .n = n,
                      .k = k,
                      .a = adjacent_rows(input, k, held[0]),
                      .out = {raw_data(result), n},
                      .activation = parse_activation(activation, dtype)};
  if (shift != nullptr) product.bias = adjacent_rows(*shift, n, held[1]).data;
  if (addend != nullptr) {
    product.addend = adjacent_rows(
        addend->sizes() == IntArrayRef(sizes) ? *addend : addend->expand(sizes), n, held[2]);
  }
  execute(input.device(), QuantizedProblem{product, weight.rows});
  return result;
}

Tensor _weight_int8pack_mm(const Tensor& self, const Tensor& mat2, const Tensor& scales) {
  TORCH_CHECK(self.dim() == 2 && mat2.scalar_type() == kChar && scales.dim() == 1,
              "expected a matrix, a matrix of Char and a vector, but got ", self.sizes(), ", ",
              mat2.scalar_type(), mat2.sizes(), " and ", scales.sizes());
  return native::quantized_linear(self, mat2, scales.unsqueeze(1), {}, "none", {});
}

}  // namespace at::inline sconce::native
