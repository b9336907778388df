#include <ATen/Context.h>
#include <ATen/native/cuda/matmul/Restate.h>
#include <ATen/native/cuda/matmul/Routes.h>
#include <ATen/native/cuda/plan/Workspace.h>
#include <ATen/native/matmul/Activation.h>

namespace at::inline sconce::native::cuda {
namespace {

// Larger problems are cut up: sizes must fit 32 bits, and a batch one dimension of a grid.
constexpr int64_t kLongestSide = int64_t{1} << 30;
constexpr int64_t kLargestBatch = 65535;

SCONCE_COLD void run_in_parts(const GemmProblem& p) {
  if (p.batch > kLargestBatch) {
    for (int64_t first = 0; first < p.batch; first += kLargestBatch) {
      run(p.block({first, std::min(kLargestBatch, p.batch - first)}, {0, p.m}, {0, p.n}));
    }
  } else if (p.m > kLongestSide) {
    run(p.block({0, p.batch}, {0, kLongestSide}, {0, p.n}));
    run(p.block({0, p.batch}, {kLongestSide, p.m - kLongestSide}, {0, p.n}));
  } else if (p.n > kLongestSide) {
    run(p.block({0, p.batch}, {0, p.m}, {0, kLongestSide}));
    run(p.block({0, p.batch}, {0, p.m}, {kLongestSide, p.n - kLongestSide}));
  } else {
    GemmProblem part = p;
    part.k = kLongestSide;
    part.activation = nullptr;
    run(part);
    run(GemmProblem{.dtype = p.dtype,
                    .batch = p.batch,
                    .m = p.m,
                    .n = p.n,
                    .k = p.k - kLongestSide,
                    .a = p.a.from(0, 0, kLongestSide, p.dtype),
                    .b = p.b.from(0, kLongestSide, 0, p.dtype),
                    .out = p.out,
                    .addend = p.out,
                    .alpha = p.alpha,
                    .activation = p.activation});
  }
}

// The stride between a matrix's lines is free to choose when it has only one, and must fit 32 bits.
SCONCE_COLD GemmProblem with_short_strides(GemmProblem p) {
  const auto shorten = [](Matrix& matrix, int64_t rows, int64_t columns) {
    if (matrix.column_major) std::swap(rows, columns);
    if (rows == 1 && matrix.data != nullptr) matrix.line_stride = columns;
  };
  shorten(p.a, p.m, p.k);
  shorten(p.b, p.k, p.n);
  shorten(p.out, p.m, p.n);
  shorten(p.addend, p.m, p.n);
  return p;
}

}  // namespace

PlanKey::Words Planning<GemmProblem>::key(const GemmProblem& p) {
  const auto alignment = [](void* data) { return data != nullptr ? common_alignment(data) : 0; };
  return {static_cast<int64_t>(p.dtype),
          p.batch,
          p.m,
          p.n,
          p.k,
          p.a.line_stride,
          p.a.batch_stride,
          p.a.column_major,
          alignment(p.a.data),
          p.b.line_stride,
          p.b.batch_stride,
          p.b.column_major,
          alignment(p.b.data),
          p.out.line_stride,
          p.out.batch_stride,
          alignment(p.out.data),
          p.addend.line_stride,
          p.addend.batch_stride,
          alignment(p.addend.data),
          p.addend.data == p.out.data,
          alignment(p.bias),
          p.alpha.equal(1),
          p.beta.equal(1),
          activation_key(p.activation)};
}

PlanOptions Planning<GemmProblem>::options(const GemmProblem& p) {
  const Context& context = globalContext();
  const bool deterministic = context.deterministicAlgorithms();
  return {.timed = context.benchmarkCuBLAS() && !deterministic,
          .deterministic = deterministic,
          .tf32 = p.dtype == kFloat && context.allowTF32CuBLAS()};
}

std::span<const Route<GemmProblem>> Planning<GemmProblem>::routes() {
  static constexpr Route<GemmProblem> kRoutes[] = {
      {"skinny", skinny_candidates},         {"small", small_candidates},
      {"hopper", hopper_candidates},         {"padded", padded_candidates},
      {"aligned", aligned_candidates},       {"cublaslt", cublaslt_candidates},
      {"unfused", unfused_candidates, true}, {"generic", generic_candidates, true}};
  return kRoutes;
}

void Planning<GemmProblem>::rehearse(const GemmProblem& p, bool start_library) {
  if (!cublaslt_takes(p.activation)) rehearse_activation(p.activation, p.dtype, p.m * p.n);
  // The library's first heuristic is its slowest by far.
  static std::atomic<bool> has_asked = false;
  if (start_library && !has_asked.exchange(true)) cublaslt_candidates(p, options(p));
}

// Timing must not accumulate into the caller's tensor.
GemmProblem Planning<GemmProblem>::trial(const GemmProblem& p, DataPtr& scratch) {
  if (p.addend.data != p.out.data) return p;
  scratch = allocate_workspace(p.out.extent(p.batch, p.m, p.n) * elementSize(p.dtype) + 16);
  GemmProblem moved = p;
  moved.out.data = moved.addend.data =
      static_cast<char*>(scratch.get()) + common_alignment(p.out.data) % 16;
  return moved;
}

void run(const GemmProblem& p) {
  if (std::max({p.m, p.n, p.k}) > kLongestSide || p.batch > kLargestBatch) [[unlikely]] {
    run_in_parts(p);
  } else if (std::max({p.a.line_stride, p.b.line_stride, p.out.line_stride}) > kLongestSide)
      [[unlikely]] {
    Planner<GemmProblem>::run(with_short_strides(p));
  } else {
    Planner<GemmProblem>::run(p);
  }
}

}  // namespace at::inline sconce::native::cuda
