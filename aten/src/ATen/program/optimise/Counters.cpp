// A *counter* is state of one Long, such as the length that a static cache keeps for each layer.
// Setting, reading and advancing each would be three launches a layer.

#include <ATen/program/graph/Calls.h>
#include <ATen/program/optimise/Match.h>
#include <ATen/program/optimise/Optimise.h>
#include <ATen/program/passes/Aliases.h>

namespace at::inline sconce::program {
namespace {

class Counters {
 public:
  explicit Counters(Model& model) : graph_(model.graph), aliases_(graph_) {
    std::set<Slot> read;
    const auto note = [&](Slot slot) { read.insert(slot); };
    for (const Node& node : graph_.main.nodes) node.for_each_read(note);
    for (const Operand& result : graph_.main.results) result.for_each_slot(note);
    std::map<std::string, size_t> views;
    for (const Weight& weight : model.weights) views[weight.member] += read.count(weight.slot);
    std::map<Slot, int> parameters;
    for (const Slot slot : graph_.main.parameters) {
      if (slot != kNoSlot) ++parameters[aliases_.group_of(slot)];
    }
    for (const Weight& weight : model.weights) {
      const Value& value = graph_.values[weight.slot];
      if (weight.written && value.dtype == kLong && views[weight.member] == 1 &&
          parameters[aliases_.group_of(weight.slot)] == 1 && value.sizes &&
          std::ranges::all_of(*value.sizes, [](int64_t size) { return size == 1; }))
        counter_of_[weight.slot] = weight.slot;
    }
    // The caller may give one tensor for two inputs, and two buffers may be views of one.
    const bool writes_inputs = std::ranges::any_of(model.signature.inputs, &Port::written);
    for (const Port& input : model.signature.inputs) {
      if (writes_inputs && input.slot != kNoSlot) changing_.insert(aliases_.group_of(input.slot));
    }
    for (const Weight& weight : model.weights) {
      if (weight.written) changing_.insert(aliases_.group_of(weight.slot));
    }
  }

  // Reads take the value that was last stored, and every write becomes a store.
  void forward_values() {
    if (counter_of_.empty()) return;
    std::map<Slot, Slot> held;  // By group.
    std::vector<Node> nodes;
    for (Node& node : graph_.main.nodes) {
      const Slot target = follow(node);
      const auto value_in = [&](Slot counter) {
        const auto found = counter != kNoSlot ? held.find(aliases_.group_of(counter)) : held.end();
        return found != held.end() ? found->second : kNoSlot;
      };
      if (is_safe_elementwise(node, graph_.values)) {
        for (size_t i = written_by(node).size(); i < node.operands.size(); ++i) {
          const Slot value = value_in(counter_of(node.operands[i].slot));
          if (value != kNoSlot) node.operands[i].slot = value;
        }
      }
      if (value_in(target) != kNoSlot && is_call(node, {"add", "sub"}))
        nodes.push_back(split_update(node, value_in(target)));
      for_writes(node, [&](Slot slot) { held.erase(aliases_.group_of(slot)); });
      if (is_store(node) && is_steady(node.operands[1].slot))
        held[aliases_.group_of(target)] = node.operands[1].slot;
      nodes.push_back(std::move(node));
    }
    graph_.main.nodes = std::move(nodes);
  }

  // A store joins an earlier one of the same value, unless something between could tell.
  void merge_stores() {
    if (counter_of_.empty()) return;
    std::vector<Node> nodes;
    std::vector<std::pair<size_t, std::vector<Operand>>> runs;  // A first store, and its targets.
    std::set<Slot> touched;                                     // The groups, since the last began.
    bool is_open = false;
    for (Node& node : graph_.main.nodes) {
      const Slot target = follow(node);
      if (is_store(node) && is_steady(node.operands[1].slot)) {
        is_open = is_open && !touched.contains(aliases_.group_of(target)) &&
                  nodes[runs.back().first].operands[1].slot == node.operands[1].slot;
        if (is_open) {
          node = alias_in_place_of(node);
        } else {
          runs.emplace_back(nodes.size(), std::vector<Operand>{});
          touched.clear();
        }
        is_open = true;
        runs.back().second.push_back(use(target));
        touched.insert(aliases_.group_of(target));
      } else if (!is_view(node)) {
        is_open &= cannot_fail_first(node);
        node.for_each_read([&](Slot slot) { touched.insert(aliases_.group_of(slot)); });
      }
      nodes.push_back(std::move(node));
    }

    std::erase_if(runs, [](const auto& run) { return run.second.size() < 2; });
    graph_.main.nodes.clear();
    auto run = runs.begin();
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (run != runs.end() && run->first == i) {
        const Operand targets{.list = Operand::List::Tensors, .items = run->second};
        graph_.main.nodes.emplace_back(call_of("_fill_all", {targets, nodes[i].operands[1]}))
            .origin = nodes[i].origin;
        nodes[i] = alias_in_place_of(nodes[i]);
        ++run;
      }
      graph_.main.nodes.push_back(std::move(nodes[i]));
    }
  }

 private:
  Slot counter_of(Slot slot) const {
    const auto found = counter_of_.find(slot);
    return found != counter_of_.end() ? found->second : kNoSlot;
  }

  // Notes a result that is a counter by another name. Gives the counter that `node` writes to.
  Slot follow(const Node& node) {
    const Slot counter = node.operands.empty() ? kNoSlot : counter_of(node.operands[0].slot);
    if (counter == kNoSlot || node.kind != Node::Kind::Call) return kNoSlot;
    const bool updates = is_call(node, {"add", "copy", "sub"}) && !written_by(node).empty();
    if ((updates || is_call(node, {"alias"}) ||
         recorded_cast(node, graph_.values) == RecordedCast::Kept) &&
        !node.results[0].slots.empty())
      counter_of_[node.result()] = counter;
    return updates ? counter : kNoSlot;
  }

  bool is_store(const Node& node) const {
    if (!is_call(node, {"copy"}) || written_by(node).empty() || node.operands[1].slot == kNoSlot)
      return false;
    const Slot counter = counter_of(node.operands[0].slot);
    const Value& value = graph_.values[node.operands[1].slot];
    return counter != kNoSlot && value.is_tensor && value.dtype == kLong && value.sizes &&
           value.sizes == graph_.values[counter].sizes;
  }

  // Slots past those of the aliases are this pass's own.
  bool is_steady(Slot slot) const {
    return slot >= known_slots_ ||
           (!aliases_.is_written(slot) && !changing_.contains(aliases_.group_of(slot)));
  }

  bool is_view(const Node& node) const {
    return is_call(node, {"alias", "chunk", "expand", "narrow", "permute", "select", "slice",
                          "transpose", "unsqueeze"}) &&
           is_pure(node, graph_.values) &&
           std::ranges::none_of(ArrayRef(node.operands).slice(1), [&](const Operand& operand) {
             return operand.slot != kNoSlot && graph_.values[operand.slot].is_tensor;
           });
  }

  // A failure withholds the writes that follow it, so none may move across one.
  bool cannot_fail_first(const Node& node) const {
    return node.kind == Node::Kind::Calculate || is_safe_elementwise(node, graph_.values) ||
           is_one_of(node,
                     {"_append_to_cache", "_attend_with_cache", "cat", "contiguous", "flatten",
                      "layer_norm", "linear", "matmul", "quantized_linear", "reshape", "rms_norm",
                      "scaled_dot_product_attention", "softmax", "sym_size", "view"}) ||
           recorded_cast(node, graph_.values) == RecordedCast::Kept;
  }

  template <class Visit>
  static void for_writes(const Node& node, const Visit& visit) {
    const auto of_node = [&](const Node& writer) {
      std::ranges::for_each(written_by(writer), visit);
    };
    of_node(node);
    for (const Block& block : node.blocks) for_each_node(block, of_node);
  }

  // `update` becomes a store of what the node that is returned computes.
  Node split_update(Node& update, Slot before) {
    const std::string name = str(plain_name(update), '.', update.op->schema().overload_name());
    Node arithmetic = call_of(name, update.operands);
    arithmetic.operands[0] = use(before);
    arithmetic.results = {{{graph_.add_value_like(before)}}};
    arithmetic.origin = update.origin;
    Node store = call_of("copy_", {update.operands[0], use(arithmetic.result())});
    store.results = update.results;
    store.origin = update.origin;
    update = std::move(store);
    return arithmetic;
  }

  static Node alias_in_place_of(const Node& store) {
    Node alias = call_of("alias", {store.operands[0]});
    alias.results = store.results;
    alias.origin = store.origin;
    return alias;
  }

  Graph& graph_;
  const Aliases aliases_;
  const size_t known_slots_ = graph_.values.size();
  std::map<Slot, Slot> counter_of_;
  std::set<Slot> changing_;  // Groups that a write to another may reach.
};

}  // namespace

void forward_counters(Draft& draft) { Counters(draft.model).forward_values(); }
void merge_counter_stores(Draft& draft) { Counters(draft.model).merge_stores(); }

}  // namespace at::inline sconce::program
