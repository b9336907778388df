// Routes that make a problem easier with ordinary ops, and then plan that one.

#include <ATen/ATen.h>
#include <ATen/native/cuda/matmul/OperandViews.h>
#include <ATen/native/cuda/matmul/Routes.h>
#include <ATen/native/matmul/Activate.h>

namespace at::inline sconce::native::cuda {
namespace {

// Padding moves every operand once more, which a product repays only if no side of it is short.
constexpr int64_t kShortestPaddedSide = 64;
constexpr double kLeastPaddedWork = 1 << 28;

template <class Problem>
Candidates only(const char* name, void (*run)(const Problem&)) {
  return {{name, [run] { return runner<Problem>(run); }}};
}

int64_t round_up(int64_t size) { return ceil_div(size, 8) * 8; }

// A copy of `view` that zeros extend to `sizes`.
Tensor padded_copy(const Tensor& view, IntArrayRef sizes,
                   MemoryFormat format = MemoryFormat::Contiguous) {
  const Tensor padded = at::empty(sizes, view.options(), format);
  Tensor inner = padded;
  for (int64_t dim = 0; dim < view.dim(); ++dim) {
    if (sizes[dim] > view.size(dim)) inner.slice(dim, view.size(dim)).zero_();
    inner = inner.narrow(dim, 0, view.size(dim));
  }
  inner.copy_(view);
  return padded;
}

void run_padded(const GemmProblem& p) {
  GemmProblem padded = p;
  padded.m = p.a.column_major ? round_up(p.m) : p.m;
  padded.n = round_up(p.n);
  padded.k = round_up(p.k);
  std::vector<Tensor> copies;
  const auto pad = [&](Matrix matrix, int64_t rows, int64_t columns, int64_t padded_rows,
                       int64_t padded_columns) {
    if (matrix.data == nullptr ||
        (rows == padded_rows && columns == padded_columns && alignment_of(matrix, p.dtype) == 16))
      return matrix;
    const int64_t batch = matrix.batch_stride == 0 ? 1 : p.batch;
    Tensor view = view_of(matrix, {batch, rows, columns}, p.dtype);
    if (matrix.column_major) {
      view = view.transpose(1, 2);
      std::swap(padded_rows, padded_columns);
    }
    const Tensor& copy =
        copies.emplace_back(padded_copy(view, {batch, padded_rows, padded_columns}));
    return Matrix{copy.data_ptr(), padded_columns, batch == 1 ? 0 : copy.stride(0),
                  matrix.column_major};
  };
  padded.a = pad(p.a, p.m, p.k, padded.m, padded.k);
  padded.b = pad(p.b, p.k, p.n, padded.k, padded.n);
  padded.addend = pad(p.addend, p.m, p.n, padded.m, padded.n);
  padded.bias = pad({p.bias}, 1, p.n, 1, padded.n).data;
  if (padded.m == p.m && padded.n == p.n && alignment_of(p.out, p.dtype) == 16) return run(padded);

  const Tensor out = view_of(p.out, {p.batch, p.m, p.n}, p.dtype);
  const Tensor wide = at::empty({p.batch, padded.m, padded.n}, out.options());
  padded.out = {wide.data_ptr(), padded.n, p.batch == 1 ? 0 : wide.stride(0)};
  run(padded);
  out.copy_(wide.narrow(1, 0, p.m).narrow(2, 0, p.n));
}

void run_padded(const ConvProblem& p) {
  ConvProblem padded = p;
  padded.shape.in_channels = p.shape.in_channels < 4 ? 4 : round_up(p.shape.in_channels);
  const auto pad = [&](const Tensor& view) {
    return padded_copy(view, {view.size(0), padded.shape.in_channels, view.size(2), 1},
                       MemoryFormat::ChannelsLast);
  };
  const Tensor input = pad(input_view(p));
  const Tensor weight = pad(weight_view(p));
  padded.input = input.data_ptr();
  padded.weight = weight.data_ptr();
  run(padded);
}

void run_aligned(const GemmProblem& p) {
  const Tensor bias = at::from_blob(p.bias, {p.n}, options_on_device(p.dtype)).clone();
  GemmProblem aligned = p;
  aligned.bias = bias.data_ptr();
  run(aligned);
}

void run_aligned(const ConvProblem& p) {
  const auto flat = [](const ConvProblem& problem, ConvProblem::Operand operand) {
    return at::from_blob(problem.*operand.field, {operand.count}, options_on_device(problem.dtype));
  };
  const ConvProblem::Operand result = p.result();
  ConvProblem aligned = p;
  std::vector<Tensor> copies;
  for (const ConvProblem::Operand operand : p.operands()) {
    if (common_alignment(p.*operand.field) == 16) continue;
    const Tensor original = flat(p, operand);
    copies.push_back(operand.field == result.field ? at::empty_like(original) : original.clone());
    aligned.*operand.field = copies.back().data_ptr();
  }
  run(aligned);
  if (aligned.*result.field != p.*result.field) flat(p, result).copy_(flat(aligned, result));
}

// Only the activation is split off, so the rest of the epilogue may still be fused.
template <class Problem>
void run_then_activate(Problem p, const Tensor& result) {
  const Activation activation = std::exchange(p.activation, Activation::None);
  run(p);
  activate_(result, activation);
}

// The bias goes in first, as an addend, where the result is then rounded only once.
void run_unfused(const GemmProblem& p) {
  const Tensor out = view_of(p.out, {p.batch, p.m, p.n}, p.dtype);
  if (p.activation != Activation::None) return run_then_activate(p, out);
  const Tensor bias = view_of({p.bias}, {1, 1, p.n}, p.dtype);
  GemmProblem plain = p;
  plain.bias = nullptr;
  if (p.addend.data == nullptr) {
    out.copy_(bias);
    plain.addend = p.out;
    plain.beta = 1;
  }
  run(plain);
  if (p.addend.data != nullptr) out.add_(bias);
}

void run_unfused(const ConvProblem& p) {
  const Tensor result = p.pass == ConvPass::Forward ? output_view(p) : input_view(p);
  if (p.activation != Activation::None) return run_then_activate(p, result);
  ConvProblem plain = p;
  plain.bias = plain.residual = nullptr;
  run(plain);
  if (p.bias != nullptr)
    result.add_(view_of(p.bias, 1, result.size(1), {result.size(1), 1, 1}, p.dtype));
  if (p.residual != nullptr) {
    plain.output = p.residual;
    result.add_(output_view(plain));
  }
}

}  // namespace

Candidates aligned_candidates(const GemmProblem& p, PlanOptions /*options*/) {
  const bool applies = isFloatingType(p.dtype) && common_alignment(p.bias) != 16;
  return applies ? only<GemmProblem>("bias", run_aligned) : Candidates{};
}

Candidates aligned_candidates(const ConvProblem& p, PlanOptions /*options*/) {
  const bool applies = isFloatingType(p.dtype) && !is_aligned(p);
  return applies ? only<ConvProblem>("to 16 bytes", run_aligned) : Candidates{};
}

Candidates padded_candidates(const GemmProblem& p, PlanOptions /*options*/) {
  const auto aligned = [&](const Matrix& matrix) { return alignment_of(matrix, p.dtype) == 16; };
  const bool pays = isReducedFloatingType(p.dtype) &&
                    !(aligned(p.a) && aligned(p.b) && aligned(p.out) && aligned(p.addend)) &&
                    std::min({p.m, p.n, p.k}) >= kShortestPaddedSide &&
                    static_cast<double>(p.batch * p.m * p.n) * p.k >= kLeastPaddedWork;
  return pays ? only<GemmProblem>("to 16 bytes", run_padded) : Candidates{};
}

// cuDNN often pads channels by itself, so only timing can tell whether this is faster.
Candidates padded_candidates(const ConvProblem& p, PlanOptions options) {
  const ConvShape& s = p.shape;
  const bool applies = options.timed && isReducedFloatingType(p.dtype) &&
                       p.pass == ConvPass::Forward && s.channels_last && s.groups == 1 &&
                       s.in_channels % 8 != 0 && s.in_channels != 4;
  return applies ? only<ConvProblem>("channels", run_padded) : Candidates{};
}

Candidates unfused_candidates(const GemmProblem& p, PlanOptions /*options*/) {
  const bool applies =
      isFloatingType(p.dtype) && (p.bias != nullptr || p.activation != Activation::None);
  return applies ? only<GemmProblem>("epilogue", run_unfused) : Candidates{};
}

Candidates unfused_candidates(const ConvProblem& p, PlanOptions /*options*/) {
  return p.has_epilogue() ? only<ConvProblem>("epilogue", run_unfused) : Candidates{};
}

}  // namespace at::inline sconce::native::cuda
