#include <ATen/ATen.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/common/Geometry.h>
#include <ATen/native/common/OnGpu.h>
#include <ATen/native/conv/ConvGeometry.h>
#include <ATen/native/conv/ConvProblem.h>
#include <ATen/native/matmul/Activation.h>
#include <ATen/native/matmul/Product.h>

namespace at::inline sconce::native {
namespace {

struct Epilogue {
  const Tensor* bias = nullptr;
  const Tensor* residual = nullptr;
  const Expression* activation = nullptr;
};

// The elements of a tensor, dense in a format: its own, or those of a copy that this object owns.
class Dense {
 public:
  Dense(const Tensor* tensor, MemoryFormat format) {
    if (tensor == nullptr) return;
    if (!tensor->is_contiguous(format)) tensor = &(copy_ = tensor->contiguous(format));
    data_ = raw_data(*tensor);
  }
  void* data() const { return data_; }

 private:
  Tensor copy_;
  void* data_ = nullptr;
};

// A GPU's kernel for few channels gathers its pixels one by one, so it needs no copy.
bool may_stay_planar(const Tensor& input, const ConvGeometry& geometry) {
  return geometry.format == MemoryFormat::ChannelsLast && geometry.shape.groups == 1 &&
         input.size(1) <= 8 && is_for_gpu(input.device()) && input.is_contiguous() &&
         !input.is_contiguous(geometry.format);
}

// `result` takes the place of whichever of the three tensors is null.
void run_pass(ConvPass pass, const ConvGeometry& geometry, const Tensor& result,
              const Tensor* input, const Tensor* weight, const Tensor* output,
              const Epilogue& epilogue = {}) {
  if (result.numel() == 0 || runs_nothing(result.device())) return;
  const auto dense = [&](const Tensor* tensor) {
    return Dense(tensor != nullptr ? tensor : &result, geometry.format);
  };
  const bool keeps_planes = pass == ConvPass::Forward && may_stay_planar(*input, geometry);
  const Dense operands[] = {keeps_planes ? Dense(input, MemoryFormat::Contiguous) : dense(input),
                            dense(weight),
                            dense(output),
                            {epilogue.bias, MemoryFormat::Contiguous},
                            {epilogue.residual, geometry.format}};
  if (operands[0].data() == nullptr || operands[1].data() == nullptr ||
      operands[2].data() == nullptr) {
    result.zero_();  // A sum of no terms.
    return;
  }
  const ConvProblem problem{pass,
                            result.scalar_type(),
                            geometry.shape,
                            operands[0].data(),
                            operands[1].data(),
                            operands[2].data(),
                            operands[3].data(),
                            operands[4].data(),
                            epilogue.activation};
  keeps_planes ? execute_on_gpu(result.device(), PlanarInputProblem{problem})
               : execute(result.device(), problem);
}

Tensor convolve(const Tensor& input, const Tensor& weight, const ConvArguments& arguments,
                Epilogue epilogue) {
  check_factors(input, {&weight, epilogue.bias, epilogue.residual});
  const ConvGeometry geometry(input, weight, arguments);
  const IntArrayRef sizes = geometry.result_sizes;
  const int64_t channels = arguments.transposed ? sizes[1] : weight.size(0);
  TORCH_CHECK(
      epilogue.bias == nullptr || (epilogue.bias->dim() == 1 && epilogue.bias->numel() == channels),
      "a weight of sizes ", weight.sizes(), " needs a bias of sizes [", channels, "], but got ",
      epilogue.bias->sizes());
  Tensor expanded;
  if (epilogue.residual != nullptr && epilogue.residual->sizes() != sizes) {
    TORCH_CHECK(broadcasts_to(epilogue.residual->sizes(), sizes), "cannot add ",
                epilogue.residual->sizes(), " to a result of sizes ", sizes);
    epilogue.residual = &(expanded = epilogue.residual->expand(sizes));
  }
  Tensor result = allocate(sizes, input.scalar_type(), input.device(), geometry.format);
  if (arguments.transposed) {
    run_pass(ConvPass::InputGradient, geometry, result, nullptr, &weight, &input, epilogue);
  } else {
    run_pass(ConvPass::Forward, geometry, result, &input, &weight, nullptr, epilogue);
  }
  return result;
}

void check_rank(int64_t dims, const Tensor& input, const Tensor& weight) {
  TORCH_CHECK(weight.dim() == dims + 2 && (input.dim() == dims + 2 || input.dim() == dims + 1),
              "expected a ", dims + 1, "-D or batched ", dims + 2, "-D input and a ", dims + 2,
              "-D weight, but got ", input.sizes(), " and ", weight.sizes());
}

// The convNd family, which also takes an input without its batch dimension.
Tensor convolve_nd(int64_t dims, const Tensor& input, const Tensor& weight,
                   const std::optional<Tensor>& bias, const ConvArguments& arguments) {
  check_rank(dims, input, weight);
  if (input.dim() == weight.dim()) return convolve(input, weight, arguments, {given(bias)});
  return convolve(input.unsqueeze(0), weight, arguments, {given(bias)}).squeeze(0);
}

Tensor convolve_in_mode(int64_t dims, const Tensor& input, const Tensor& weight,
                        const std::optional<Tensor>& bias, IntArrayRef stride,
                        std::string_view mode, IntArrayRef dilation, int64_t groups) {
  if (mode == "valid")
    return convolve_nd(dims, input, weight, bias, {stride, {0}, dilation, groups});
  TORCH_CHECK(mode == "same", "the padding must be valid or same, not '", mode, "'");
  check_rank(dims, input, weight);
  DimVector padding(dims, 0);
  DimVector extra(2 * dims,
                  0);  // An odd total leaves one more at the far end; last dimension first.
  bool uneven = false;
  for (int64_t dim = 0; dim < dims; ++dim) {
    TORCH_CHECK(spatial_argument("stride", stride, dim, dims, 1) == 1,
                "padding 'same' needs a stride of 1, but got ", stride);
    const int64_t total = spatial_argument("dilation", dilation, dim, dims, 1) *
                          std::clamp<int64_t>(weight.size(2 + dim) - 1, 0, INT32_MAX);
    padding[dim] = total / 2;
    extra[2 * (dims - dim) - 1] = total % 2;
    uneven |= total % 2 != 0;
  }
  return convolve_nd(dims, uneven ? at::constant_pad_nd(input, extra) : input, weight, bias,
                     {stride, padding, dilation, groups});
}

}  // namespace

#define SCONCE_DEFINE_CONVOLUTIONS(N)                                                             \
  Tensor conv##N##d(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias, \
                    IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation,                \
                    int64_t groups) {                                                             \
    return convolve_nd(N, input, weight, bias, {stride, padding, dilation, groups});              \
  }                                                                                               \
  Tensor conv##N##d(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias, \
                    IntArrayRef stride, std::string_view padding, IntArrayRef dilation,           \
                    int64_t groups) {                                                             \
    return convolve_in_mode(N, input, weight, bias, stride, padding, dilation, groups);           \
  }                                                                                               \
  Tensor conv_transpose##N##d(const Tensor& input, const Tensor& weight,                          \
                              const std::optional<Tensor>& bias, IntArrayRef stride,              \
                              IntArrayRef padding, IntArrayRef output_padding, int64_t groups,    \
                              IntArrayRef dilation) {                                             \
    return convolve_nd(N, input, weight, bias,                                                    \
                       {stride, padding, dilation, groups, true, output_padding});                \
  }

SCONCE_DEFINE_CONVOLUTIONS(1)
SCONCE_DEFINE_CONVOLUTIONS(2)
SCONCE_DEFINE_CONVOLUTIONS(3)

Tensor convolution(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias,
                   IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation, bool transposed,
                   IntArrayRef output_padding, int64_t groups) {
  spatial_argument("output_padding", output_padding, 0, weight.dim() - 2, 0);
  return convolve(input, weight, {stride, padding, dilation, groups, transposed, output_padding},
                  {given(bias)});
}

Tensor fused_convolution(const Tensor& input, const Tensor& weight,
                         const std::optional<Tensor>& bias, const std::optional<Tensor>& residual,
                         IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation,
                         int64_t groups, std::string_view activation) {
  return convolve(
      input, weight, {stride, padding, dilation, groups},
      {given(bias), given(residual), parse_activation(activation, input.scalar_type())});
}

Tensor cudnn_convolution_relu(const Tensor& self, const Tensor& weight,
                              const std::optional<Tensor>& bias, IntArrayRef stride,
                              IntArrayRef padding, IntArrayRef dilation, int64_t groups) {
  return convolve(self, weight, {stride, padding, dilation, groups},
                  {given(bias), nullptr, activation_of(FunctorId::Relu, self.scalar_type())});
}

Tensor cudnn_convolution_add_relu(const Tensor& self, const Tensor& weight, const Tensor& z,
                                  const std::optional<Scalar>& alpha,
                                  const std::optional<Tensor>& bias, IntArrayRef stride,
                                  IntArrayRef padding, IntArrayRef dilation, int64_t groups) {
  const Tensor residual = alpha && !alpha->equal(1) ? z * *alpha : z;
  const bool unused = alpha && alpha->equal(0);
  return convolve(self, weight, {stride, padding, dilation, groups},
                  {given(bias), unused ? nullptr : &residual,
                   activation_of(FunctorId::Relu, self.scalar_type())});
}

std::tuple<Tensor, Tensor, Tensor> convolution_backward(const Tensor& grad_output,
                                                        const Tensor& input, const Tensor& weight,
                                                        OptionalIntArrayRef /*bias_sizes*/,
                                                        IntArrayRef stride, IntArrayRef padding,
                                                        IntArrayRef dilation, bool transposed,
                                                        IntArrayRef output_padding, int64_t groups,
                                                        std::array<bool, 3> output_mask) {
  check_factors(input, {&weight, &grad_output});
  const ConvGeometry geometry(input, weight,
                              {stride, padding, dilation, groups, transposed, output_padding});
  TORCH_CHECK(grad_output.sizes() == IntArrayRef(geometry.result_sizes), "the convolution gives ",
              IntArrayRef(geometry.result_sizes), ", but grad_output has sizes ",
              grad_output.sizes());
  const Tensor grad = grad_output.contiguous(geometry.format);
  const auto like = [&](const Tensor& model) {
    return allocate(model.sizes(), model.scalar_type(), model.device(), geometry.format);
  };

  Tensor grad_input;
  Tensor grad_weight;
  Tensor grad_bias;
  if (output_mask[0]) {
    grad_input = like(input);
    if (transposed) {
      run_pass(ConvPass::Forward, geometry, grad_input, &grad, &weight, nullptr);
    } else {
      run_pass(ConvPass::InputGradient, geometry, grad_input, nullptr, &weight, &grad);
    }
  }
  if (output_mask[1]) {
    grad_weight = like(weight);
    run_pass(ConvPass::WeightGradient, geometry, grad_weight, transposed ? &grad : &input, nullptr,
             transposed ? &input : &grad);
  }
  if (output_mask[2]) {
    const int64_t summed[] = {0, 2, 3, 4};
    grad_bias = grad.sum(IntArrayRef(summed, grad.dim() - 1), false, grad.scalar_type());
  }
  return {grad_input, grad_weight, grad_bias};
}

}  // namespace at::inline sconce::native
