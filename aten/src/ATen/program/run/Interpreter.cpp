#include <ATen/program/run/Interpreter.h>

#include <ATen/native/elementwise/AnchoredChains.h>
#include <ATen/program/graph/Calls.h>
#include <ATen/program/passes/Traits.h>
#include <ATen/program/run/Precision.h>
#include <ATen/program/run/Stopwatch.h>
#include <c10/core/detail/OpFrame.h>
#include <c10/util/ScopeGuard.h>

namespace at::inline sconce::program {

using c10::detail::current_origin;
using c10::detail::OpFrame;

void Interpreter::run_nodes(const Block& block, size_t first, size_t end) {
  const auto restore = make_scope_exit([outer = current_origin] { current_origin = outer; });
  Stack stack;
  const bool is_timed = stopwatch != nullptr && &block == &graph_.main;
  for (size_t step = first; step < end; ++step) {
    const Node& node = block.nodes[step];
    if (is_timed) stopwatch->mark(step);
    if (!(has_size_values && node.is_size_work)) {
      current_origin = node.origin;
      stack.clear();
      for (const Operand& operand : node.operands) stack.push_back(value_of(operand));
      run_node(node, stack);
      for (size_t i = 0; i < node.results.size(); ++i) store(node.results[i], std::move(stack[i]));
    }
    for (const Slot slot : node.last_uses) values_[slot] = IValue();
  }
  if (is_timed) stopwatch->mark(end);
}

Stack Interpreter::run_block(const Block& block, size_t first) {
  run_nodes(block, first, block.nodes.size());
  Stack stack;
  for (const Operand& result : block.results) stack.push_back(value_of(result));
  for (const Operand& result : block.results) set(result.slot, IValue());
  return stack;
}

Stack Interpreter::run_with(const Block& block, ArrayRef<IValue> arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) set(block.parameters[i], arguments[i]);
  return run_block(block);
}

// Replaces the operands with the results.
void Interpreter::run_node(const Node& node, Stack& stack) {
  switch (node.kind) {
    case Node::Kind::Call: {
      const OperatorHandle& op = node.op.value();
      if (false_test_ != kNoSlot && is_one_of(node, {"_assert_scalar"}) &&
          node.operands[0].slot == false_test_)
        stack[1] = str(stack[1].toStringRef(), " (it compared ", compared_[0], " with ",
                       compared_[1], ')');
      if (node.autocast != ScalarType::Undefined) {
        autocast(stack, node.autocast, site_);
      } else if (narrow_) {
        const Slot first = node.operands.empty() ? kNoSlot : node.operands[0].slot;
        reconcile(stack, node, first != kNoSlot ? graph_.values[first].dtype : kFloat, *narrow_,
                  site_);
      }
      return op.callBoxed(stack, site_);
    }
    case Node::Kind::Calculate: {
      const OpFrame frame("arithmetic on sizes", site_);
      SmallVector<Scalar, 4> numbers;
      for (const IValue& operand : stack) numbers.push_back(operand.toScalar());
      stack = {calculate(node.arithmetic, numbers)};
      if (stack[0].isBool() && !stack[0].toBool() && numbers.size() == 2 &&
          !numbers[0].isBoolean() && !node.results[0].slots.empty()) {
        false_test_ = node.result();
        compared_ = {numbers[0], numbers[1]};
      }
      return;
    }
    case Node::Kind::Branch:
      stack = run_with(node.blocks[is_true(stack[0]) ? 0 : 1], ArrayRef(stack).slice(1));
      return;
    case Node::Kind::Loop:
      while (is_true(run_with(node.blocks[0], stack)[0]))
        std::ranges::move(run_with(node.blocks[1], stack), stack.begin());
      return;
    case Node::Kind::Arrange:
      stack[0] = arranged(stack[0].toTensor(),
                          graph_.values[node.results[0].slots[0]].order.value(), stack[1].toBool());
      return;
    case Node::Kind::Chain:
      stack = run_chain(*node.chain, stack);
      return;
  }
}

Stack Interpreter::run_chain(const ElementwiseChain& chain, const Stack& operands) const {
  SmallVector<const Tensor*, 8> tensors;
  for (const IValue& operand : operands) tensors.push_back(&operand.toTensor());
  const auto call = [&](TensorList stand_ins) {
    return Interpreter(chain.graph, narrow_, site_).run(Stack(stand_ins.begin(), stand_ins.end()));
  };
  const auto replay = [](const void* erased, TensorList stand_ins) {
    at::detail::FusedResults results;
    for (const IValue& result : (*static_cast<decltype(&call)>(erased))(stand_ins))
      results.push_back(result.toTensor());
    return results;
  };
  at::detail::FusedResults results = chain.anchored != nullptr
                                         ? chain.anchored->run(tensors, replay, &call, site_)
                                         : chain.recordings.run(tensors, {}, replay, &call, site_);
  if (results.empty()) return Interpreter(chain.graph, narrow_, site_).run(operands);
  return {std::make_move_iterator(results.begin()), std::make_move_iterator(results.end())};
}

void Interpreter::store(const Result& result, IValue value) {
  if (result.slots.empty()) return;
  if (!result.is_list) return set(result.slots[0], std::move(value));
  const TensorList tensors = value.toTensorListRef();
  if (tensors.size() != result.slots.size()) {
    const OpFrame frame("Program", site_);
    AT_ERROR("an operator gave ", tensors.size(), " tensors, where the export saw ",
             result.slots.size());
  }
  for (size_t i = 0; i < tensors.size(); ++i) set(result.slots[i], tensors[i]);
}

IValue Interpreter::value_of(const Operand& operand) const {
  if (operand.list != Operand::List::No) {
    SmallVector<IValue, 8> items;
    for (const Operand& item : operand.items) items.push_back(value_of(item));
    return make_list(operand.list, items);
  }
  if (operand.slot == kNoSlot) return operand.constant;
  const IValue& value = values_[operand.slot];
  if (operand.conversion == Operand::Conversion::ToDouble) return value.toScalar().toDouble();
  if (operand.conversion == Operand::Conversion::ToTensor)
    return at::detail::wrap_number(value.toScalar());
  return value;
}

bool Interpreter::is_true(const IValue& test) const {
  return !(test.isTensor() ? test.toTensor().item(site_) : test.toScalar()).equal(0);
}

Tensor Interpreter::arranged(const Tensor& tensor, IntArrayRef order, bool at_start) const {
  // A squeeze may have found a size of 1 where the export saw more.
  if (tensor.dim() != std::ssize(order)) return tensor;
  const Tensor permuted = tensor.permute(order, site_);
  if (permuted.is_contiguous() && (!at_start || tensor.storage_offset() == 0)) return tensor;
  DimVector back(order.size());
  for (size_t i = 0; i < order.size(); ++i) back[order[i]] = static_cast<int64_t>(i);
  return permuted.clone(MemoryFormat::Contiguous, site_).permute(back, site_);
}

}  // namespace at::inline sconce::program
