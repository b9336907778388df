// Routes that make a product easier with ordinary ops, and then plan that one.

#include <ATen/native/cuda/matmul/Restate.h>
#include <ATen/native/cuda/matmul/Routes.h>
#include <ATen/native/cuda/plan/DeviceViews.h>

namespace at::inline sconce::native::cuda {
namespace {

// Padding moves every operand once more, which a product repays only if no side of it is short.
constexpr int64_t kShortestPaddedSide = 64;
constexpr double kLeastPaddedWork = 1 << 28;

// `sizes` are the batch, the rows and the columns.
Tensor view_of(const Matrix& matrix, IntArrayRef sizes, ScalarType dtype) {
  return view_on_device(matrix.data, sizes,
                        {matrix.batch_stride, matrix.row_stride(), matrix.column_stride()}, dtype);
}

void run_padded(const GemmProblem& p) {
  GemmProblem padded = p;
  padded.m = p.a.column_major ? padded_size(p.m) : p.m;
  padded.n = padded_size(p.n);
  padded.k = padded_size(p.k);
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

void run_aligned(const GemmProblem& p) {
  const Tensor bias = flat_view(p.bias, p.n, p.dtype).clone();
  GemmProblem aligned = p;
  aligned.bias = bias.data_ptr();
  run(aligned);
}

// The bias goes in first, as an addend, where the result is then rounded only once.
void run_unfused(const GemmProblem& p) {
  const Tensor out = view_of(p.out, {p.batch, p.m, p.n}, p.dtype);
  if (p.activation != nullptr) return run_then_activate(p, out, run);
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

}  // namespace

Candidates<GemmProblem> aligned_candidates(const GemmProblem& p, PlanOptions /*options*/) {
  const bool applies = isFloatingType(p.dtype) && common_alignment(p.bias) != 16;
  return applies ? only<GemmProblem>("bias", run_aligned) : Candidates<GemmProblem>{};
}

Candidates<GemmProblem> padded_candidates(const GemmProblem& p, PlanOptions /*options*/) {
  const auto aligned = [&](const Matrix& matrix) { return alignment_of(matrix, p.dtype) == 16; };
  const bool pays = isReducedFloatingType(p.dtype) &&
                    !(aligned(p.a) && aligned(p.b) && aligned(p.out) && aligned(p.addend)) &&
                    std::min({p.m, p.n, p.k}) >= kShortestPaddedSide &&
                    static_cast<double>(p.batch * p.m * p.n) * p.k >= kLeastPaddedWork;
  if (!pays) return {};
  const auto build = [dtype = p.dtype] {
    // The next route stands in until the kernels that pad are compiled.
    if (at::cuda::jit::may_stand_in()) padded_copy(at::empty({1}, options_on_device(dtype)), {2});
    return Runner<GemmProblem>(run_padded);
  };
  return {{"to 16 bytes", build}};
}

Candidates<GemmProblem> unfused_candidates(const GemmProblem& p, PlanOptions /*options*/) {
  const bool applies = isFloatingType(p.dtype) && (p.bias != nullptr || p.activation != nullptr);
  return applies ? only<GemmProblem>("epilogue", run_unfused) : Candidates<GemmProblem>{};
}

}  // namespace at::inline sconce::native::cuda
