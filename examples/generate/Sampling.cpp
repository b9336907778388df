#include "Sampling.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace generate {
namespace {

int64_t candidates(const Sampling& sampling, int64_t vocabulary) {
  if (sampling.temperature == 0) return 1;
  return sampling.top_k == 0 ? vocabulary : std::min(sampling.top_k, vocabulary);
}

// Each row's place in its `sorted` logits. The cut-offs and the draw are all searches of one
// running sum, so the number of launches does not grow with the rows.
at::Tensor draw_ranks(const at::Tensor& sorted, std::span<const Draw> draws, int64_t vocabulary) {
  const at::Tensor table = at::empty({4, std::ssize(draws), 1}, at::kDouble);
  auto cells = table.accessor<double, 3>();
  for (int64_t row = 0; const auto& [sampling, uniform] : draws) {
    cells[0][row][0] = sampling.temperature == 0 ? 1 : sampling.temperature;
    cells[1][row][0] = static_cast<double>(candidates(sampling, vocabulary) - 1);
    cells[2][row][0] = sampling.top_p;
    cells[3][row++][0] = uniform;
  }
  const at::Tensor settings = table.to(sorted.device(), at::kDouble, /*non_blocking=*/true);
  const at::Tensor temperature = settings[0];
  const at::Tensor last_of_top_k = settings[1].to(at::kLong);
  const at::Tensor top_p = settings[2];
  const at::Tensor uniform = settings[3];

  // Whole numbers up to 2^53 add exactly in any order, so a row's sums are the same however many
  // candidates its neighbours ask for.
  const double unit = std::floor(0x1p53 / static_cast<double>(vocabulary));
  const at::Tensor below_best = sorted.to(at::kDouble) - sorted.narrow(1, 0, 1);
  const at::Tensor sums =
      (below_best / temperature).exp_().mul_(unit).round_().nan_to_num_().cumsum(1);
  const at::Tensor last_of_top_p = at::searchsorted(sums, sums.gather(1, last_of_top_k) * top_p);
  return at::searchsorted(sums, sums.gather(1, last_of_top_p) * uniform);
}

}  // namespace

void Sampling::check() const {
  if (!std::isfinite(temperature) || temperature < 0)
    throw std::invalid_argument(c10::str("temperature must be 0 or more, but is ", temperature));
  if (top_k < 0) throw std::invalid_argument(c10::str("top_k must be 0 or more, but is ", top_k));
  if (!(top_p > 0 && top_p <= 1))
    throw std::invalid_argument(c10::str("top_p must be above 0 and at most 1, but is ", top_p));
}

at::Tensor sample(const at::Tensor& logits, std::span<const Draw> draws) {
  const int64_t vocabulary = logits.size(1);
  int64_t widest = 1;
  for (const Draw& draw : draws) widest = std::max(widest, candidates(draw.sampling, vocabulary));
  // Both put NaN first, and the lower of two tokens that tie.
  const auto [sorted, order] = widest == 1 ? logits.max(1, true) : logits.topk(widest);
  const at::Tensor tokens =
      widest == 1 ? order : order.gather(1, draw_ranks(sorted, draws, vocabulary));
  return at::where(sorted.select(1, 0).isfinite(), tokens.squeeze(1), kNoToken);
}

}  // namespace generate
