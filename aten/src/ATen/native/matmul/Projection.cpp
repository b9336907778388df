// _project: an RMS norm, a linear layer whose weight may be quantised, and then a residual and an
// activation, or a gate. Only the optimiser calls it, since the weights must be constants.

#include <ATen/ATen.h>
#include <ATen/Fuse.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/OnGpu.h>
#include <ATen/native/elementwise/Elementwise.h>
#include <ATen/native/matmul/Activation.h>
#include <ATen/native/matmul/ProjectionProblem.h>
#include <ATen/native/matmul/QuantizedOperand.h>

#include <limits>

namespace at::inline sconce::native {
namespace {

Tensor apply_gate(const Tensor& halves, int64_t gate, const Expression* activation) {
  static const auto gated = at::fuse(
      [](const Tensor& opening, const Tensor& other, int64_t functor) {
        return elementwise(static_cast<FunctorId>(functor), {}, Operand(opening)) * other;
      },
      Record::OncePerSignature);
  const int64_t n = halves.size(-1) / 2;
  return gated(halves.narrow(-1, gate * n, n), halves.narrow(-1, (1 - gate) * n, n),
               static_cast<int64_t>(activation->steps[0].computation.functor));
}

struct Projection {
  const Tensor &input, &weight;
  const std::optional<Tensor>&scales, &bias;
  std::string_view activation;
  const std::optional<Tensor>&residual, &norm_weight;
  std::optional<double> epsilon;
  std::optional<int64_t> gate;
  const std::optional<Tensor>& upcoming;

  Tensor in_steps() const {
    if (given(norm_weight) != nullptr) {
      return at::_project(at::rms_norm(input, {input.size(-1)}, norm_weight, epsilon), weight,
                          scales, bias, activation, residual, {}, {}, gate, upcoming);
    }
    const std::string_view own = gate ? "none" : activation;
    Tensor product = given(scales) != nullptr
                         ? native::quantized_linear(input, weight, *scales, bias, own, residual)
                         : native::fused_linear(input, weight, bias, own, residual);
    if (!gate) return product;
    return apply_gate(product, *gate, parse_activation(activation, input.scalar_type()));
  }

#if SCONCE_WITH_CUDA
  // Undefined if it is not done. Whatever is wrong with the operands, the steps will say.
  Tensor in_one_kernel() const {
    const ScalarType dtype = input.scalar_type();
    const auto fits = [&](const Tensor* operand, IntArrayRef sizes) {
      return operand == nullptr ||
             (operand->sizes() == sizes && operand->scalar_type() == dtype &&
              operand->device() == input.device() && operand->is_contiguous());
    };
    if (input.dim() == 0 || input.numel() == 0 || weight.dim() != 2 || weight.numel() == 0 ||
        !input.is_contiguous() ||
        input.numel() > most_projected_rows(given(scales) != nullptr) * input.size(-1))
      return {};
    const int64_t k = input.size(-1);
    const int64_t n = weight.size(0) / (gate ? 2 : 1);
    DimVector sizes(input.sizes());
    sizes.back() = n;
    if (!fits(given(bias), weight.size(0)) || !fits(given(residual), sizes) ||
        !fits(given(norm_weight), k))
      return {};

    ProjectionProblem problem{.epsilon = epsilon.value_or(std::numeric_limits<float>::epsilon()),
                              .gate = gate};
    if (given(scales) != nullptr) {
      if (!weight.is_contiguous() || !fits(&*scales, scales->sizes())) return {};
      problem.quantized = QuantizedOperand(weight, *scales).rows;
      if (problem.quantized->depth != k) return {};
    } else if (!fits(&weight, {weight.size(0), k})) {
      return {};
    }
    const auto data_of = [](const std::optional<Tensor>& tensor) {
      return given(tensor) != nullptr ? raw_data(*tensor) : nullptr;
    };
    Tensor result = allocate(sizes, dtype, input.device());
    problem.norm_weight = data_of(norm_weight);
    if (data_of(upcoming) != nullptr && upcoming->is_contiguous() &&
        upcoming->device() == input.device())
      problem.upcoming = {static_cast<const std::byte*>(data_of(upcoming)), upcoming->nbytes()};
    problem.product = {.dtype = dtype,
                       .m = input.numel() / k,
                       .n = n,
                       .k = k,
                       .a = {raw_data(input), k},
                       .b = {raw_data(weight), k, 0, true},
                       .out = {raw_data(result), n},
                       .addend = {data_of(residual), n},
                       .bias = data_of(bias),
                       .activation = parse_activation(activation, dtype)};
    if (is_rehearsed(input.device())) {
      rehearse([&] { cuda::try_run(problem); });
      return {};  // Longer inputs will need the steps' kernels.
    }
    const DeviceGuard guard(input.device());
    return cuda::try_run(problem) ? result : Tensor();
  }
#endif
};

}  // namespace

Tensor _project(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& scales,
                const std::optional<Tensor>& bias, std::string_view activation,
                const std::optional<Tensor>& residual, const std::optional<Tensor>& norm_weight,
                std::optional<double> eps, std::optional<int64_t> gate,
                const std::optional<Tensor>& upcoming) {
  TORCH_CHECK(!gate || ((*gate == 0 || *gate == 1) && activation != "none" && weight.dim() == 2 &&
                        weight.size(0) % 2 == 0 && given(residual) == nullptr),
              "a gate is half 0 or 1 of the weight's rows, with an activation and no residual");
  const Projection projection{input,    weight,      scales, bias, activation,
                              residual, norm_weight, eps,    gate, upcoming};
#if SCONCE_WITH_CUDA
  if (is_for_gpu(input.device())) {
    if (Tensor result = projection.in_one_kernel(); result.defined()) return result;
  }
#endif
  return projection.in_steps();
}

}  // namespace at::inline sconce::native
