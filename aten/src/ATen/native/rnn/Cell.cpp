#include <ATen/native/rnn/Cell.h>

#include <ATen/Functions.h>
#include <ATen/Fuse.h>
#include <ATen/NativeFunctions.h>
#include <ATen/OpMathType.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/matmul/Product.h>

namespace at::inline sconce::native {
namespace {

constexpr int64_t gate_count(CellKind kind) {
  return kind == CellKind::Lstm ? 4 : kind == CellKind::Gru ? 3 : 1;
}

Tensor in_full_precision(const Tensor& tensor) {
  return tensor.to(toOpMathType(tensor.scalar_type()));
}

std::tuple<Tensor, Tensor> lstm_gating(const Tensor& input, const Tensor& forget,
                                       const Tensor& candidate, const Tensor& output,
                                       const Tensor& cell) {
  const auto gate = [](const Tensor& sum) { return in_full_precision(sum).sigmoid(); };
  const Tensor next =
      gate(forget).mul(cell).add(gate(input).mul(in_full_precision(candidate).tanh()));
  return {gate(output).mul(next.tanh()).to(cell.scalar_type()), next.to(cell.scalar_type())};
}

Tensor gru_gating(const Tensor& input_reset, const Tensor& input_update,
                  const Tensor& input_candidate, const Tensor& hidden_reset,
                  const Tensor& hidden_update, const Tensor& hidden_candidate,
                  const Tensor& hidden) {
  const Tensor reset = in_full_precision(input_reset).add(hidden_reset).sigmoid();
  const Tensor update = in_full_precision(input_update).add(hidden_update).sigmoid();
  const Tensor candidate = reset.mul(hidden_candidate).add(input_candidate).tanh();
  return hidden.sub(candidate).mul(update).add(candidate).to(hidden.scalar_type());
}

/// One kernel on CUDA. Never destroyed, since another thread may be in an op as the process ends.
template <auto kGating>
const auto& fused_gating() {
  static const auto* const fused = new auto(at::fuse(kGating, Record::OncePerSignature));
  return *fused;
}

RecurrentState step_once(const Cell& cell, const Tensor& input, const RecurrentState& state) {
  TORCH_CHECK(input.dim() == 2, "expected a 2-D input, but got ", input.sizes());
  for (const Tensor& part : state) {
    TORCH_CHECK(part.dim() == 2 && part.size(0) == input.size(0), "a state of sizes ", part.sizes(),
                " does not have a row for each row of an input of sizes ", input.sizes());
  }
  cell.check(input, state);
  return cell.step(cell.weigh(input), state);
}

}  // namespace

void Cell::check(const Tensor& input, const RecurrentState& state) const {
  check_floating(input.scalar_type());
  check_factors(input, {&state.front(), &state.back()});
  const int64_t features = input.size(-1);
  const int64_t outputs = state.front().size(-1);
  const int64_t units = state.back().size(-1);
  const int64_t gates = gate_count(kind) * units;
  TORCH_CHECK(projection.defined() || outputs == units, "the hidden state has ", outputs,
              " features, but the cell state has ", units);
  const auto check_parameter = [&](const char* name, const Tensor& parameter, IntArrayRef sizes) {
    if (!parameter.defined()) return;
    check_factors(input, {&parameter});
    TORCH_CHECK(parameter.sizes() == sizes, name, " has sizes ", parameter.sizes(), ", but ",
                features, " input features and ", units, " hidden units need ", sizes);
  };
  check_parameter("w_ih", input_weight, {gates, features});
  check_parameter("w_hh", hidden_weight, {gates, outputs});
  check_parameter("b_ih", input_bias, {gates});
  check_parameter("b_hh", hidden_bias, {gates});
  check_parameter("w_hr", projection, {outputs, units});
}

Tensor Cell::weigh(const Tensor& input) const {
  return at::linear(input, input_weight, input_bias);
}

RecurrentState Cell::step(const Tensor& weighed_input, const RecurrentState& state) const {
  const Tensor& hidden = state.front();
  const int64_t units = state.back().size(1);
  const auto gate = [&](const Tensor& all, int64_t which) {
    return all.narrow(1, which * units, units);
  };
  if (kind == CellKind::Gru) {
    const Tensor weighed = at::linear(hidden, hidden_weight, hidden_bias);
    return {fused_gating<gru_gating>()(gate(weighed_input, 0), gate(weighed_input, 1),
                                       gate(weighed_input, 2), gate(weighed, 0), gate(weighed, 1),
                                       gate(weighed, 2), hidden)};
  }
  const Tensor sums = at::fused_linear(hidden, hidden_weight, hidden_bias, "none", weighed_input);
  if (kind != CellKind::Lstm) return {kind == CellKind::Relu ? sums.relu() : sums.tanh()};
  const auto [output, cell] = fused_gating<lstm_gating>()(
      gate(sums, 0), gate(sums, 1), gate(sums, 2), gate(sums, 3), state.back());
  return {projection.defined() ? at::linear(output, projection) : output, cell};
}

RecurrentState lstm_state(TensorList hx) {
  TORCH_CHECK(hx.size() == 2, "hx must hold a hidden and a cell state, but holds ", hx.size(),
              " tensors");
  return {hx[0], hx[1]};
}

Tensor gru_cell(const Tensor& input, const Tensor& hx, const Tensor& w_ih, const Tensor& w_hh,
                const std::optional<Tensor>& b_ih, const std::optional<Tensor>& b_hh) {
  const Cell cell{CellKind::Gru, w_ih, w_hh, b_ih.value_or(Tensor()), b_hh.value_or(Tensor()), {}};
  return step_once(cell, input, {hx}).front();
}

std::tuple<Tensor, Tensor> lstm_cell(const Tensor& input, TensorList hx, const Tensor& w_ih,
                                     const Tensor& w_hh, const std::optional<Tensor>& b_ih,
                                     const std::optional<Tensor>& b_hh) {
  const Cell cell{CellKind::Lstm, w_ih, w_hh, b_ih.value_or(Tensor()), b_hh.value_or(Tensor()), {}};
  const RecurrentState next = step_once(cell, input, lstm_state(hx));
  return {next.front(), next.back()};
}

Tensor rnn_relu_cell(const Tensor& input, const Tensor& hx, const Tensor& w_ih, const Tensor& w_hh,
                     const std::optional<Tensor>& b_ih, const std::optional<Tensor>& b_hh) {
  const Cell cell{CellKind::Relu, w_ih, w_hh, b_ih.value_or(Tensor()), b_hh.value_or(Tensor()), {}};
  return step_once(cell, input, {hx}).front();
}

Tensor rnn_tanh_cell(const Tensor& input, const Tensor& hx, const Tensor& w_ih, const Tensor& w_hh,
                     const std::optional<Tensor>& b_ih, const std::optional<Tensor>& b_hh) {
  const Cell cell{CellKind::Tanh, w_ih, w_hh, b_ih.value_or(Tensor()), b_hh.value_or(Tensor()), {}};
  return step_once(cell, input, {hx}).front();
}

}  // namespace at::inline sconce::native
