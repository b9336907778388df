#pragma once

#include <ATen/core/boxing/Unbox.h>

namespace torch::jit::inline sconce {

using Stack = c10::Stack;

inline c10::ArrayRef<c10::IValue> last(const Stack& stack, size_t count) {
  return c10::ArrayRef<c10::IValue>(stack).slice(stack.size() - count, count);
}

inline c10::IValue& peek(Stack& stack, size_t index, size_t count) {
  return stack.at(stack.size() - count + index);
}

inline void drop(Stack& stack, size_t count) {
  TORCH_CHECK(count <= stack.size(), "cannot drop ", count, " values from a stack of ",
              stack.size());
  stack.resize(stack.size() - count);
}

inline c10::IValue pop(Stack& stack) {
  TORCH_CHECK(!stack.empty(), "cannot pop an empty stack");
  c10::IValue top = std::move(stack.back());
  stack.pop_back();
  return top;
}

template <class... Values>
void push(Stack& stack, Values&&... values) {
  (stack.emplace_back(std::forward<Values>(values)), ...);
}

inline c10::ArrayRef<c10::IValue> last(const Stack* stack, size_t count) {
  return last(*stack, count);
}
inline void drop(Stack* stack, size_t count) { drop(*stack, count); }
inline c10::IValue pop(Stack* stack) { return pop(*stack); }
template <class... Values>
void push(Stack* stack, Values&&... values) {
  push(*stack, std::forward<Values>(values)...);
}

}  // namespace torch::jit::inline sconce
