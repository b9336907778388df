#include <ATen/program/optimise/Match.h>

#include <ATen/program/passes/Aliases.h>

#include <numeric>

namespace at::inline sconce::program {
namespace {

// No spelling has more in a row, and a bound keeps the passes linear.
constexpr int kMostLookedThrough = 6;

std::optional<int64_t> dim_from(const IValue& dim, int64_t rank) {
  if (!dim.isInt() || dim.toInt() < -rank || dim.toInt() >= rank) return std::nullopt;
  return (dim.toInt() + rank) % rank;
}

bool swaps_last_dims(const Node& call, int64_t rank) {
  if (rank < 2) return false;
  if (is_one_of(call, {"mT", "t"})) return true;
  if (is_one_of(call, {"transpose"})) {
    const auto first = dim_from(call.operands[1].constant, rank);
    const auto second = dim_from(call.operands[2].constant, rank);
    return first && second && *first + *second == 2 * rank - 3;
  }
  const IValue& order = call.operands[1].constant;
  if (!order.isIntList()) return false;
  std::vector<int64_t> swapped(rank);
  std::iota(swapped.begin(), swapped.end(), 0);
  std::swap(swapped[rank - 1], swapped[rank - 2]);
  return std::ranges::equal(order.toIntVector(), swapped, {},
                            [&](int64_t dim) { return dim_from(dim, rank); });
}

// The export does not promise that an image of varying size is as large as the filter.
bool may_be_too_small(const Editor& editor, const Node& call) {
  if (!is_one_of(call, {"conv1d", "conv2d", "conv3d", "convolution", "fused_convolution"}))
    return false;
  const Slot image = call.operands[0].slot;
  const int64_t sides = editor.rank(call.operands[1].slot) - 2;
  return sides < 0 || editor.rank(image) < sides ||
         std::any_of(
             editor.sizes(image)->end() - sides, editor.sizes(image)->end(),
             [](int64_t size) { return size < 0; });
}

}  // namespace

bool is_call(const Node& node, OpNames names) {
  return node.autocast == ScalarType::Undefined && is_one_of(node, names);
}

double rounded(double number, ScalarType dtype) {
  if (dtype == kDouble) return number;
  return c10::detail::visit_any_dtype(dtype, [&]<class T>() {
    return static_cast<double>(static_cast<T>(static_cast<float>(number)));
  });
}

bool is_all_finite(const Tensor& tensor) {
  const Tensor answer = tensor.isfinite().all();  // On Meta too, for a rehearsal.
  return answer.is_meta() || answer.item<bool>();
}

bool has_number(const Node& call, std::string_view name, double value) {
  const Operand* const operand = call.operand_named(name);
  return operand == nullptr || operand->is_number(value);
}

std::optional<std::string_view> activation_name(const Node& call) {
  if (is_call(call, {"gelu"})) {
    const IValue& form = call.operand_named("approximate")->constant;
    if (!form.isString()) return std::nullopt;
    if (form.toStringRef() == "tanh") return "gelu_tanh";
    return form.toStringRef() == "none" ? std::optional("gelu") : std::nullopt;
  }
  if (is_call(call, {"hardtanh"}) && has_number(call, "min_val", 0) &&
      has_number(call, "max_val", 6))
    return "relu6";
  if (is_call(call,
              {"hardsigmoid", "hardswish", "mish", "relu", "relu6", "sigmoid", "silu", "tanh"}))
    return plain_name(call);
  return std::nullopt;
}

bool has_no_activation(const Node& fused) {
  const IValue& activation = fused.operand_named("activation")->constant;
  return activation.isString() && activation.toStringRef() == kNoActivation;
}

SmallVector<std::pair<const Operand*, const Operand*>, 2> either_order(const Node& call) {
  if (!has_number(call, "alpha", 1)) return {};
  const Operand* const first = call.operands.data();
  return {{first, first + 1}, {first + 1, first}};
}

bool is_last_dim(const Operand& dim, int64_t rank) {
  const bool is_listed = dim.constant.isIntList() && dim.constant.toIntVector().size() == 1;
  return dim_from(is_listed ? IValue(dim.constant.toIntVector()[0]) : dim.constant, rank) ==
         rank - 1;
}

const Node* Match::find(Slot slot, OpNames names) const {
  const Node* const node = editor_->producer(slot);
  return node != nullptr && is_call(*node, names) ? node : nullptr;
}

const Node* Match::take(Slot slot, OpNames names) {
  const Node* const node = find(slot, names);
  if (node != nullptr) take(*node);
  return node;
}

void Match::take(const Node& node) {
  if (&node != root_ && std::ranges::count(parts_, &node) == 0) parts_.push_back(&node);
}

void Match::keep(const Node& node) {
  take(node);
  kept_.push_back(&node);
}

const Node* Match::look_through(Slot slot, OpNames names) {
  const Node* const node = find(slot, names);
  if (node == nullptr || !written_by(*node).empty()) return nullptr;
  passed_.push_back(node);
  return node;
}

std::optional<double> Match::number(const Operand& operand, double typical) {
  if (const std::optional<Scalar> constant = operand.number()) return constant->toDouble();
  const ScalarType dtype = editor_->dtype(operand.slot);
  if (editor_->rank(operand.slot) != 0 || !isFloatingType(dtype) || isFloat8Type(dtype))
    return std::nullopt;
  if (editor_->is_constant(operand.slot)) {
    const Tensor constant = editor_->assume(operand.slot);
    return constant.is_meta() ? typical : constant.item<double>();
  }
  const Node* const call = look_through(operand.slot, {"full", "scalar_tensor"});
  if (call == nullptr) return std::nullopt;
  const std::optional<Scalar> fill = call->operands[is_one_of(*call, {"full"}) ? 1 : 0].number();
  return fill ? std::optional(rounded(fill->toDouble(), dtype)) : std::nullopt;
}

Slot Match::before_copies(Slot slot) {
  const OpNames copies = {"_unsafe_view", "clone", "contiguous", "expand", "reshape", "view"};
  for (int step = 0; step < kMostLookedThrough; ++step) {
    const Node* const node = find(slot, copies);
    if (node == nullptr || reads_layout(*node) ||
        !editor_->same_sizes(slot, node->operands[0].slot))
      break;
    slot = look_through(slot, copies)->operands[0].slot;
  }
  return slot;
}

Slot Match::before_reshapes(Slot slot, IntArrayRef sizes) {
  for (int step = 0; step < kMostLookedThrough; ++step) {
    slot = before_copies(slot);
    if (editor_->sizes(slot) != nullptr && *editor_->sizes(slot) == sizes) return slot;
    const Node* const node = look_through(slot, {"_unsafe_view", "flatten", "reshape", "view"});
    if (node == nullptr || reads_layout(*node)) break;
    slot = node->operands[0].slot;
  }
  return kNoSlot;
}

Slot Match::before_transpose(Slot slot) {
  const OpNames transposes = {"mT", "permute", "t", "transpose"};
  const Node* const node = find(slot, transposes);
  if (node == nullptr || !swaps_last_dims(*node, editor_->rank(slot)) ||
      look_through(slot, transposes) == nullptr)
    return kNoSlot;
  return node->operands[0].slot;
}

bool Match::is_closed() const {
  SmallVector<const Node*, 12> all(parts_.begin(), parts_.end());
  all.push_back(root_);
  std::map<Slot, int> outside_uses;
  for (const Node* part : parts_) {
    for (const Result& result : part->results) {
      for (const Slot slot : result.slots) outside_uses[slot] = editor_->uses(slot);
    }
  }
  bool is_closed = true;
  for (const Node* node : all) {
    is_closed &= node == root_ || !editor_->has_lasting_effect(*node, *root_);
    is_closed &= node == root_ || !may_be_too_small(*editor_, *node) ||
                 !editor_->may_fail_between(*node, *root_, parts_);
    node->for_each_read([&](Slot slot) {
      const bool changes = editor_->is_written(slot, *node, *root_);
      const auto inner = outside_uses.find(slot);
      if (inner != outside_uses.end()) --inner->second;
      // A part may be written to by its one reader, since nothing sees both values.
      is_closed &= !changes || (inner != outside_uses.end() && editor_->uses(slot) == 1);
    });
  }
  for (const Node* node : passed_) {
    is_closed &= !editor_->is_written(node->result(), *node, *root_) &&
                 (node->operands[0].slot == kNoSlot ||
                  !editor_->is_written(node->operands[0].slot, *node, *root_));
  }
  for (const Node* node : kept_) outside_uses.erase(node->result());
  return is_closed &&
         std::ranges::all_of(outside_uses, [](auto entry) { return entry.second == 0; });
}

bool Match::is_made_by_a_part(Slot slot) const {
  return std::ranges::count(parts_, editor_->producer(slot)) > 0;
}

bool Match::has_all_uses_of(Slot slot) const {
  int uses = 0;
  const auto count = [&](Slot read) { uses += read == slot ? 1 : 0; };
  root_->for_each_read(count);
  for (const Node* part : parts_) part->for_each_read(count);
  return uses == editor_->uses(slot);
}

void Match::replace(Node with) const {
  if (std::ranges::any_of(with.operands,
                          [&](const Operand& operand) { return is_made_by_a_part(operand.slot); }))
    return;
  editor_->replace(*root_, std::move(with), parts_);
}

}  // namespace at::inline sconce::program
