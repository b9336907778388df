#include <ATen/native/index/Loss.h>

#include <ATen/OpMathType.h>
#include <ATen/Parallel.h>
#include <ATen/ceil_div.h>
#include <ATen/native/index/IndexProblem.h>

namespace at::inline sconce::native::cpu {
namespace {

// Pieces of a fixed size, so that the sum does not depend on the number of threads.
constexpr int64_t kLabelsPerPiece = 8192;

template <class T>
void run_typed(const NllProblem& problem) {
  const math::NllInputs& in = problem.inputs;
  T* const out = static_cast<T*>(problem.out);
  const bool reduces = problem.reduction != Reduction::None;
  SmallVector<math::NllTerm, 4> pieces(ceil_div(in.count, kLabelsPerPiece));
  parallel_for(0, std::ssize(pieces), 1, [&](int64_t first, int64_t last) {
    for (int64_t piece = first; piece < last; ++piece) {
      math::NllTerm sum{};
      const int64_t end = std::min(in.count, (piece + 1) * kLabelsPerPiece);
      for (int64_t i = piece * kLabelsPerPiece; i < end; ++i) {
        const math::NllTerm term = math::nll_term<T, opmath_type<T>>(in, i, in.target[i]);
        sum = math::NllTerm::merge(sum, term);
        if (!reduces) out[i] = static_cast<opmath_type<T>>(term.loss);
      }
      pieces[piece] = sum;
    }
  });
  math::NllTerm total{};
  for (const math::NllTerm& piece : pieces) total = math::NllTerm::merge(total, piece);
  if (reduces)
    *out = static_cast<opmath_type<T>>(total.result(problem.reduction == Reduction::Mean));
}

}  // namespace

void run(const NllProblem& problem) {
  const math::NllInputs& in = problem.inputs;
  for (int64_t i = 0; i < in.count; ++i) {
    if (C10_LIKELY(!in.is_bad(in.target[i]))) continue;
    throw_bad_index(describe_bad_index({in.target[i], in.classes, i, 0}, problem.target_notes),
                    in.rows(), [&](int64_t position) { return in.is_bad(in.target[position]); });
  }
  c10::detail::visit_dtype(problem.dtype, [&]<class T>() {
    if constexpr (!std::is_integral_v<T>) run_typed<T>(problem);
  });
}

}  // namespace at::inline sconce::native::cpu
