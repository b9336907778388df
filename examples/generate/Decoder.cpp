#include "Decoder.h"

#include <ATen/ATen.h>
#if SCONCE_WITH_CUDA
#include <c10/cuda/CUDADeviceAssertionHost.h>
#endif

#include <algorithm>
#include <numeric>

namespace generate {
namespace {

constexpr int64_t kPositionDim = 4;

// Zeros for an input whose first size is the slots, and whose other one that varies is the context.
at::Tensor zeros_for(const at::Program& program, const std::string& input, size_t rank,
                     int64_t slots, int64_t context) {
  const auto port = std::ranges::find(program.inputs(), input, &at::ProgramPort::name);
  if (port == program.inputs().end() || port->sizes.size() != rank) {
    throw std::invalid_argument(c10::str("the program is not from export_decoder.py: it has no ",
                                         rank, "-d input named ", input));
  }
  std::vector<int64_t> sizes = port->sizes;
  sizes[0] = slots;
  std::ranges::replace(sizes, -1, context);
  return at::zeros(sizes, at::device(program.device()).dtype(port->dtype));
}

}  // namespace

Decoder::Decoder(at::Program program, int64_t slots, int64_t context)
    : program_(std::move(program)),
      cache_(zeros_for(program_, "cache", 6, slots, context)),
      logits_(zeros_for(program_, "logits", 2, slots, context)) {
  // A context that the model cannot have is refused here, and not once for each request.
  next_tokens(0, std::vector<Row>(slots));
}

Tokens Decoder::next_tokens(int64_t first_slot, std::span<const Row> rows) {
  const int64_t count = std::ssize(rows);
  const int64_t length = std::ssize(rows[0].tokens);
  const at::Tensor staged = at::empty({2, count, length}, at::kLong);
  auto* tokens = staged[0].data_ptr<int64_t>();
  auto* positions = staged[1].data_ptr<int64_t>();
  std::vector<Draw> draws;
  draws.reserve(count);
  for (const Row& row : rows) {
    tokens = std::ranges::copy(row.tokens, tokens).out;
    std::iota(positions, positions + length, row.position);
    positions += length;
    draws.push_back(row.draw);
  }

#if SCONCE_WITH_CUDA
  // If another error comes before the read, this call's failure is not left for the next.
  const c10::cuda::FailureScope scope;
#endif
  const at::Tensor inputs = staged.to(program_.device(), at::kLong, /*non_blocking=*/true);
  const at::Tensor logits = logits_.narrow(0, first_slot, count);
  program_({inputs[0], inputs[1], cache_.narrow(0, first_slot, count), logits});
  const at::Tensor next = sample(logits, draws).cpu();
  return {next.const_data_ptr<int64_t>(), next.const_data_ptr<int64_t>() + count};
}

void Decoder::erase(int64_t slot, int64_t length) {
  cache_.narrow(0, slot, 1).slice(kPositionDim, 0, length).zero_();
}

}  // namespace generate
