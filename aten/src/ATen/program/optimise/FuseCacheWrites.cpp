// A decoder rotates its queries and keys, and writes its keys and values to a cache, in four to six
// small kernels. They become one, or join its attention.

#include <ATen/program/optimise/Optimise.h>
#include <ATen/program/optimise/Rotation.h>
#include <ATen/program/passes/Aliases.h>

namespace at::inline sconce::program {
namespace {

// Where some tokens go in a cache of [slot, head, position, feature].
struct CachePlaces {
  Slot slots = kNoSlot;
  Slot positions = kNoSlot;
  bool wraps = false;
  std::vector<int64_t> cache_sizes{};

  auto operator<=>(const CachePlaces&) const = default;
};

struct CacheWrite {
  const Node* node = nullptr;
  CachePlaces places{};
  Slot source = kNoSlot;  // By token if there are slots, and else by head.
  bool is_checked = false;

  Slot cache() const { return node->operands[0].slot; }
};

std::optional<CacheWrite> as_cache_write(const Editor& editor, const Node& call) {
  if (!is_call(call, {"index_copy", "index_put"}) || written_by(call).empty() ||
      editor.rank(call.operands[0].slot) != 4)
    return std::nullopt;
  CacheWrite write{&call, {.cache_sizes = *editor.sizes(call.operands[0].slot)}};
  CachePlaces& places = write.places;
  if (is_one_of(call, {"index_copy"})) {
    if (!call.operands[1].is_number(2) && !call.operands[1].is_number(-2)) return std::nullopt;
    places.positions = call.operands[2].slot;
    write.source = call.operands[3].slot;
  } else {
    const std::vector<Operand>& indices = call.operands[1].items;
    if (indices.size() != 3 || !indices[1].is_none() || !has_number(call, "accumulate", 0) ||
        (!indices[0].is_none() &&
         (editor.rank(indices[0].slot) != 2 || editor.dtype(indices[0].slot) != kLong)))
      return std::nullopt;
    places = {indices[0].slot, indices[2].slot, true, places.cache_sizes};
    write.source = call.operands[2].slot;
  }
  const bool fits = editor.dtype(places.positions) == kLong && editor.rank(write.source) == 4 &&
                    (editor.rank(places.positions) == 1 || places.slots != kNoSlot) &&
                    editor.same_floats(write.source, write.source) &&
                    editor.dtype(write.source) == editor.dtype(write.cache());
  return fits ? std::optional(write) : std::nullopt;
}

// What `slot` is with its heads and tokens swapped, or none.
Slot before_swap(const Editor& editor, Slot slot) {
  const Node* const call = editor.producer(slot);
  if (call == nullptr || editor.rank(slot) != 4 || editor.is_written(slot)) return kNoSlot;
  const auto is = [&](size_t operand, double dim) {
    return call->operands[operand].is_number(dim) || call->operands[operand].is_number(dim - 4);
  };
  const bool swaps =
      is_call(*call, {"permute"})
          ? call->operands[1].constant.isIntList() &&
                call->operands[1].constant.toIntVector() == std::vector<int64_t>{0, 2, 1, 3}
          : is_call(*call, {"transpose"}) && ((is(1, 1) && is(2, 2)) || (is(1, 2) && is(2, 1)));
  return swaps ? call->operands[0].slot : kNoSlot;
}

Operand swapped(Editor& editor, const Node& where, Slot slot) {
  Value result = editor.values()[slot];
  std::swap(result.sizes.value()[1], result.sizes.value()[2]);
  return editor.insert(where, call_of("transpose.int", {use(slot), {1}, {2}}), std::move(result));
}

// Queries or keys: the nodes that rotate them, and the norm of each head that may come first.
struct RotatedHeads {
  const Node* root;
  Rotation rotation;
  std::vector<const Node*> parts;
  const Node* norm = nullptr;

  static std::optional<RotatedHeads> of(Editor& editor, Slot slot) {
    const Node* const root = editor.producer(slot);
    if (root == nullptr || editor.uses(slot) != 1 || editor.is_written(slot)) return std::nullopt;
    const std::optional<Rotation> rotation = Rotation::ending_in(editor, *root);
    if (!rotation || editor.rank(rotation->x) != 4 || editor.is_written(rotation->x) ||
        editor.is_written(rotation->cos) || editor.is_written(rotation->sin))
      return std::nullopt;
    RotatedHeads heads{root, *rotation, rotation->match.parts().vec()};
    heads.parts.push_back(root);
    heads.find_norm(editor);
    return heads;
  }

  std::optional<Scalar> epsilon() const { return norm->operand_named("eps")->number(); }

  // The heads as they come, and the norm's weight.
  std::pair<Operand, Operand> operands(Editor& editor, const Node& where) const {
    if (norm == nullptr) return {use(rotation.x), {}};
    const Slot x = norm->operands[0].slot;
    return {norm->result() == rotation.x ? use(x) : swapped(editor, where, x),
            *norm->operand_named("weight")};
  }

 private:
  void find_norm(const Editor& editor) {
    constexpr int kUsesInRotation = 3;
    const Slot by_token = before_swap(editor, rotation.x);
    const Node* const call = editor.producer(by_token != kNoSlot ? by_token : rotation.x);
    if (call == nullptr || !is_call(*call, {"rms_norm"}) ||
        editor.uses(rotation.x) != kUsesInRotation ||
        (by_token != kNoSlot && editor.uses(by_token) != 1))
      return;
    const Slot weight = call->operand_named("weight")->slot;
    if (editor.rank(weight) == 1 && !editor.is_written(weight) &&
        editor.same_floats(call->operands[0].slot, rotation.x) &&
        !editor.is_written(call->operands[0].slot) && call->operand_named("eps")->slot == kNoSlot)
      norm = call;
  }
};

bool have_one_epsilon(const RotatedHeads& a, const RotatedHeads& b) {
  const auto epsilon = [](const RotatedHeads& heads) {
    return heads.epsilon() ? std::optional(heads.epsilon()->toDouble()) : std::nullopt;
  };
  return a.norm == nullptr || b.norm == nullptr || epsilon(a) == epsilon(b);
}

// Whether a write could be put off until `later`.
bool are_neighbours(const Editor& editor, const Node& write, const Node& later) {
  return std::all_of(&write + 1, &later, [&](const Node& node) {
    return node.kind == Node::Kind::Calculate ||
           (is_call(node, {"alias", "expand", "narrow", "permute", "select", "slice", "transpose",
                           "unsqueeze"}) &&
            is_pure(node, editor.values()));
  });
}

bool counts_batches(const Editor& editor, Slot slots) {
  const Node* const column = editor.producer(slots);
  if (column == nullptr || !is_call(*column, {"unsqueeze"}) || editor.sizes(slots)->back() != 1 ||
      !(column->operands[1].is_number(1) || column->operands[1].is_number(-1)))
    return false;
  const Node* const range = editor.producer(column->operands[0].slot);
  return range != nullptr && is_call(*range, {"arange"}) &&
         (range->op->schema().overload_name().empty() ||
          (range->operands[0].is_number(0) && has_number(*range, "step", 1)));
}

// Whether it is of the kind that can share a kernel with the writes, if there is one token.
bool can_join(const Editor& editor, const Node& attention, const CacheWrite& of_keys,
              const CacheWrite& of_values) {
  const auto reads = [&](size_t operand, const CacheWrite& write) {
    const Slot slot = attention.operands[operand].slot;
    return slot == write.cache() || slot == write.node->result();
  };
  const Slot slots = of_keys.places.slots;
  const std::vector<int64_t>& query = *editor.sizes(attention.operands[0].slot);
  const std::vector<int64_t>& cache = of_keys.places.cache_sizes;
  return attention.op->schema().overload_name().empty() && has_number(attention, "dropout_p", 0) &&
         has_number(attention, "is_causal", 0) && reads(1, of_keys) && reads(2, of_values) &&
         query[2] <= 1 && query[0] == cache[0] && query[1] >= cache[1] &&
         (slots == kNoSlot ||
          (counts_batches(editor, slots) && editor.sizes(slots)->front() == cache[0])) &&
         are_neighbours(editor, *of_values.node, attention);
}

void fuse_writes(Editor& editor, const Node& attention, const CacheWrite& of_keys,
                 const CacheWrite& of_values) {
  const CachePlaces& places = of_keys.places;
  if (places != of_values.places || !are_neighbours(editor, *of_keys.node, *of_values.node) ||
      !editor.same_sizes(of_keys.source, of_values.source) || editor.is_written(of_values.source) ||
      editor.uses(of_keys.source) != 1)
    return;
  const bool by_token = places.slots != kNoSlot;
  std::optional<RotatedHeads> queries = RotatedHeads::of(editor, attention.operands[0].slot);
  std::optional<RotatedHeads> keys =
      RotatedHeads::of(editor, by_token ? before_swap(editor, of_keys.source) : of_keys.source);
  if (!queries || !keys || queries->root > of_values.node ||
      queries->rotation.cos != keys->rotation.cos || queries->rotation.sin != keys->rotation.sin ||
      !have_one_epsilon(*queries, *keys))
    return;

  const bool attends = can_join(editor, attention, of_keys, of_values);
  const Node& where = attends ? attention : *of_values.node;
  if (!of_keys.is_checked) {
    // The model's own write names a bad index. What it leaves is overwritten, so any data will do.
    Node check = *of_keys.node;
    check.operands[is_one_of(check, {"index_copy"}) ? 3 : 2] = use(of_values.source);
    editor.insert(where, std::move(check), editor.values()[of_keys.cache()]);
  }
  const auto [query, query_weight] = queries->operands(editor, where);
  const auto [key, key_weight] = keys->operands(editor, where);
  const Node* const norm = queries->norm != nullptr ? queries->norm : keys->norm;
  Node fused = call_of(attends ? "_attend_with_cache" : "_append_to_cache",
                       {use(of_keys.cache()),
                        use(of_values.cache()),
                        use(places.slots),
                        use(places.positions),
                        {places.wraps},
                        query,
                        key,
                        by_token ? swapped(editor, where, of_values.source) : use(of_values.source),
                        use(keys->rotation.cos),
                        use(keys->rotation.sin),
                        query_weight,
                        key_weight,
                        norm != nullptr ? *norm->operand_named("eps") : Operand{}});
  std::vector<const Node*> parts{of_keys.node};
  for (const RotatedHeads* heads : {&*queries, &*keys}) {
    parts.insert(parts.end(), heads->parts.begin(), heads->parts.end());
    if (heads->norm != nullptr) parts.push_back(heads->norm);
  }
  for (const Node* part : parts) credit(fused, *part);
  if (attends) {
    *fused.operand_named("mask") = *attention.operand_named("attn_mask");
    *fused.operand_named("scale") = *attention.operand_named("scale");
    editor.replace(attention, std::move(fused));
  } else {
    const Value rotated = editor.values()[attention.operands[0].slot];
    editor.set_operand(attention, 0, editor.insert(where, std::move(fused), rotated));
  }
  for (const CacheWrite* write : {&of_keys, &of_values})
    editor.replace(*write->node, call_of("alias", {use(write->cache())}));
  // From the last, so that each has lost its users by its turn.
  std::ranges::sort(parts, std::greater());
  for (const Node* part : parts) {
    const Slot result = part != of_keys.node ? part->result() : kNoSlot;
    if (editor.producer(result) != nullptr && editor.uses(result) == 0) editor.drop(*part);
  }
}

}  // namespace

void fuse_cache_writes(Draft& draft) {
  // Not the editor's, for which a write to any input may change all. The kernel checks again.
  const Aliases aliases(draft.model.graph);
  std::set<CachePlaces> checked;
  std::vector<CacheWrite> since_attention;
  Editor::run(draft, [&](Editor& editor, const Node& call) {
    if (std::optional<CacheWrite> write = as_cache_write(editor, call)) {
      write->is_checked = checked.contains(write->places);
      since_attention.push_back(*std::move(write));
    }
    if (!is_call(call, {"scaled_dot_product_attention"})) return;
    const std::vector<CacheWrite> writes = std::exchange(since_attention, {});
    for (const CacheWrite& write : writes) {
      const auto may_change = [&](Slot slot) {
        return slot != kNoSlot && aliases.is_written(slot);
      };
      if (!may_change(write.places.slots) && !may_change(write.places.positions))
        checked.insert(write.places);
    }
    if (writes.size() == 2) fuse_writes(editor, call, writes[0], writes[1]);
  });
}

// The kernel takes one dtype. With a weight of another, the operator runs in steps.
void pack_head_norms(Draft& draft) {
  Editor::run(draft, [](Editor& editor, const Node& call) {
    if (!is_call(call, {"_append_to_cache", "_attend_with_cache"})) return;
    const ScalarType dtype = editor.dtype(call.operand_named("query")->slot);
    for (const char* name : {"query_weight", "key_weight"}) {
      const Operand* const weight = call.operand_named(name);
      if (!editor.is_constant(weight->slot) || editor.dtype(weight->slot) == dtype) continue;
      const Tensor packed = editor.assume(weight->slot).to(dtype);
      if (is_all_finite(packed))
        editor.set_operand(call, weight - call.operands.data(), editor.add_constant(packed));
    }
  });
}

}  // namespace at::inline sconce::program
