#include <ATen/native/rnn/Layer.h>

#include <ATen/Functions.h>

#include <algorithm>
#include <vector>

namespace at::inline sconce::native {
namespace {

RecurrentState rows_of_state(RecurrentState state, int64_t begin, int64_t end) {
  for (Tensor& part : state) part = part.slice(0, begin, end);
  return state;
}

}  // namespace

RecurrentState join_states(ArrayRef<RecurrentState> states) {
  RecurrentState joined;
  std::vector<Tensor> pieces(states.size());
  for (size_t part = 0; part < states.front().size(); ++part) {
    for (size_t i = 0; i < states.size(); ++i) pieces[i] = states[i][part];
    joined.push_back(at::cat(pieces));
  }
  return joined;
}

RecurrentResult run_layer(const Cell& cell, const Tensor& input, IntArrayRef batch_sizes,
                          const RecurrentState& initial, bool backwards) {
  const std::vector<Tensor> steps = cell.weigh(input).split_with_sizes(batch_sizes);
  std::vector<Tensor> outputs(steps.size());
  std::vector<RecurrentState> ended;
  RecurrentState state =
      rows_of_state(initial, 0, backwards ? batch_sizes.back() : batch_sizes.front());
  for (size_t count = 0; count < steps.size(); ++count) {
    const size_t step = backwards ? steps.size() - 1 - count : count;
    const int64_t had = state.front().size(0);
    const int64_t has = batch_sizes[step];
    if (has < had) {
      ended.push_back(rows_of_state(state, has, had));
      state = rows_of_state(state, 0, has);
    } else if (has > had) {
      state = join_states({state, rows_of_state(initial, had, has)});
    }
    state = cell.step(steps[step], state);
    outputs[step] = state.front();
  }
  if (ended.empty()) return {at::cat(outputs), state};
  ended.push_back(state);
  std::ranges::reverse(ended);
  return {at::cat(outputs), join_states(ended)};
}

}  // namespace at::inline sconce::native
