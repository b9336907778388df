// The end of a residual block that changes size. Only the optimiser calls it.

#include <ATen/Functions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/Builtins.h>
#include <ATen/native/common/OnGpu.h>
#include <ATen/native/conv/ConvGeometry.h>
#include <ATen/native/conv/ProjectedProblem.h>
#include <ATen/native/matmul/Activation.h>
#include <ATen/native/matmul/Product.h>

namespace at::inline sconce::native {
namespace {

Tensor projected_convolution(const Tensor& input, const Tensor& weight,
                             const std::optional<Tensor>& bias, IntArrayRef stride,
                             IntArrayRef padding, IntArrayRef dilation, const Tensor& source,
                             const Tensor& projection, IntArrayRef projection_stride,
                             std::string_view activation) {
  constexpr MemoryFormat kFormat = MemoryFormat::ChannelsLast;
  const Tensor* const shift = given(bias);
  check_factors(input, {&weight, shift, &source, &projection});
  const ConvGeometry main(input, weight, {stride, padding, dilation});
  const ConvGeometry side(source, projection, {projection_stride, {0}, {1}});
  const auto is_ready = [](const Tensor* factor) {
    return factor->dim() == 4 && factor->numel() != 0 && factor->is_contiguous(kFormat);
  };
  if (is_for_gpu(input.device()) &&
      std::ranges::all_of(std::array{&input, &weight, &source, &projection}, is_ready) &&
      main.format == kFormat && side.format == kFormat && main.result_sizes == side.result_sizes &&
      side.shape.taps() == 1 &&
      (shift == nullptr ||
       (shift->is_contiguous() && shift->sizes() == weight.sizes().slice(0, 1)))) {
    const ScalarType dtype = input.scalar_type();
    Tensor result = allocate(main.result_sizes, dtype, input.device(), kFormat);
    const ProjectedProblem problem{
        {ConvPass::Forward, dtype, main.shape, raw_data(input), raw_data(weight), raw_data(result),
         shift != nullptr ? raw_data(*shift) : nullptr, nullptr,
         parse_activation(activation, dtype)},
        {ConvPass::Forward, dtype, side.shape, raw_data(source), raw_data(projection),
         raw_data(result)}};
    execute_on_gpu(input.device(), problem);
    return result;
  }
  const Tensor residual =
      at::fused_convolution(source, projection, {}, {}, projection_stride, {0}, {1}, 1, "none");
  return at::fused_convolution(input, weight, bias, residual, stride, padding, dilation, 1,
                               activation);
}

[[maybe_unused]] const bool has_projected_convolution = [] {
  static const BuiltinOp kOp = SCONCE_BUILTIN(
      "aten::projected_convolution(Tensor input, Tensor weight, Tensor? bias, SymInt[] stride, "
      "SymInt[] padding, "
      "SymInt[] dilation, Tensor source, Tensor projection, SymInt[] projection_stride, str "
      "activation) -> Tensor",
      decltype(projected_convolution), projected_convolution, 0);
  BuiltinHandle handle{};
  return register_builtins(kOp, &handle);
}();

}  // namespace
}  // namespace at::inline sconce::native
