#include <ATen/native/elementwise/ChainParts.h>

namespace at::inline sconce::native {

Chain part_of(const Chain& whole, ArrayRef<Expression::Value> results) {
  using Value = Expression::Value;
  const std::vector<Expression::Step>& steps = whole.expression.steps;
  std::vector<bool> needed(steps.size());
  for (const Value result : results) needed[result.index] = true;
  for (size_t i = steps.size(); i-- > 0;) {
    for (const Value input : steps[i].inputs) {
      if (needed[i] && input.kind == Value::kStep) needed[input.index] = true;
    }
  }

  Chain part;
  part.captured = whole.captured;
  std::vector<size_t> renumbered(steps.size());
  const auto renumber = [&](Value value) {
    if (value.kind == Value::kStep) return renumbered[value.index];
    if (value.kind == Value::kNumber) {
      part.numbers.push_back(whole.numbers[value.index]);
      return part.numbers.size() - 1;
    }
    const size_t index = std::ranges::find(part.sources, value.index) - part.sources.begin();
    if (index == part.sources.size()) part.sources.push_back(value.index);
    return index;
  };
  for (size_t i = 0; i < steps.size(); ++i) {
    if (!needed[i]) continue;
    renumbered[i] = part.expression.steps.size();
    for (Value& input : part.expression.steps.emplace_back(steps[i]).inputs)
      input.index = renumber(input);
  }
  for (const Value result : results) {
    part.expression.results.push_back({Value::kStep, renumbered[result.index]});
    part.result_types.push_back(steps[result.index].computation.result);
  }
  return part;
}

std::vector<bool> find_steps_after_anchor(const Chain& whole) {
  using Value = Expression::Value;
  std::vector<bool> is_after;
  is_after.reserve(whole.expression.steps.size());
  for (const Expression::Step& step : whole.expression.steps) {
    is_after.push_back(std::ranges::any_of(step.inputs, [&](Value input) {
      return input.kind == Value::kStep ? is_after[input.index]
                                        : input == Value{Value::kInput, kAnchorSource};
    }));
  }
  return is_after;
}

}  // namespace at::inline sconce::native
