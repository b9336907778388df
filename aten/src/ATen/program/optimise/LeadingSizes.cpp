#include <ATen/program/optimise/LeadingSizes.h>

namespace at::inline sconce::program {
namespace {

bool size_varies(int64_t size) { return size < 0; }

std::vector<int64_t> spliced(IntArrayRef sizes, int64_t dim, int64_t count, IntArrayRef with) {
  std::vector<int64_t> result = sizes.vec();
  result.insert(result.erase(result.begin() + dim, result.begin() + dim + count), with.begin(),
                with.end());
  return result;
}

Node unflattening(Slot slot, int64_t dim, IntArrayRef run) {
  std::vector<int64_t> sizes = run.vec();
  std::ranges::replace_if(sizes, size_varies, -1);
  return call_of("unflatten.int", {use(slot), {dim}, {std::move(sizes)}});
}

// Its sizes, with ones before them up to this rank.
std::vector<int64_t> padded_sizes(const Editor& editor, Slot slot, size_t rank) {
  std::vector<int64_t> sizes = *editor.sizes(slot);
  sizes.insert(sizes.begin(), rank - sizes.size(), 1);
  return sizes;
}

class Regrouper {
 public:
  Regrouper(Editor& editor, const Node& where) : editor_(editor), where_(where) {}

  Slot with_rank(Slot slot, size_t rank) {
    while (editor_.sizes(slot)->size() < rank) {
      slot = insert(call_of("unsqueeze", {use(slot), {0}}), spliced(*editor_.sizes(slot), 0, 0, 1));
    }
    return slot;
  }

  Slot split(Slot slot, int64_t dim, std::vector<int64_t> run) {
    const std::vector<int64_t> sizes = *editor_.sizes(slot);
    if (sizes[dim] == 1) std::ranges::fill(run, 1);
    return insert(unflattening(slot, dim, run), spliced(sizes, dim, 1, run));
  }

  // What is broadcast along only some of the dimensions must be repeated along them.
  Slot join(Slot slot, int64_t dim, IntArrayRef run, int64_t joined, Slot model) {
    const std::vector<int64_t> sizes = *editor_.sizes(slot);
    const auto count = std::ssize(run);
    const IntArrayRef own = IntArrayRef(sizes).slice(dim, count);
    if (std::ranges::count(own, 1) == count) {
      joined = 1;
    } else if (own != run) {
      Operand wanted{.list = Operand::List::Ints, .items = {sizes.size(), Operand{-1}}};
      for (int64_t i = 0; i < count; ++i) {
        wanted.items[dim + i] =
            size_varies(run[i]) ? size_of(split(model, dim, run.vec()), dim + i) : Operand{run[i]};
      }
      slot = insert(call_of("expand", {use(slot), wanted}), spliced(sizes, dim, count, run));
    }
    return insert(call_of("flatten.using_ints", {use(slot), {dim}, {dim + count - 1}}),
                  spliced(sizes, dim, count, joined));
  }

 private:
  Slot insert(Node view, std::vector<int64_t> sizes) {
    Value value = editor_.values()[view.operands[0].slot];
    value.sizes = std::move(sizes);
    return editor_.insert(where_, std::move(view), std::move(value)).slot;
  }

  Operand size_of(Slot slot, int64_t dim) {
    return editor_.insert(where_, call_of("sym_size.int", {use(slot), {dim}}), {.dtype = kLong});
  }

  Editor& editor_;
  const Node& where_;
};

}  // namespace

std::optional<Split> split_between(IntArrayRef a, IntArrayRef b) {
  if (a.size() > b.size()) std::swap(a, b);
  if (a.size() == b.size()) return a == b ? std::optional(Split{0, 1}) : std::nullopt;
  const auto count = static_cast<int64_t>(b.size() - a.size() + 1);
  for (int64_t dim = 0; dim + 2 < std::ssize(a); ++dim) {
    const IntArrayRef run = b.slice(dim, count);
    if (a.slice(0, dim) == b.slice(0, dim) && a.slice(dim + 1) == b.slice(dim + count) &&
        std::ranges::count_if(run, size_varies) <= 1 && std::ranges::count(run, 0) == 0)
      return Split{dim, count};
  }
  return std::nullopt;
}

bool can_regroup(const Editor& editor, Slot slot, IntArrayRef from, IntArrayRef to) {
  if (from == to) return true;
  const std::optional<Split> split = split_between(from, to);
  if (!split || editor.rank(slot) > std::ssize(from)) return false;
  // A size that varies in another way may be 1 in one call and not in the next.
  const std::vector<int64_t> sizes = padded_sizes(editor, slot, from.size());
  for (int64_t dim = split->dim; dim < split->dim + (from.size() > to.size() ? split->count : 1);
       ++dim) {
    if (sizes[dim] != 1 && sizes[dim] != from[dim]) return false;
  }
  return true;
}

Slot regroup(Editor& editor, const Node& where, Slot slot, IntArrayRef from, IntArrayRef to,
             Slot model) {
  if (from == to) return slot;
  const auto [dim, count] = split_between(from, to).value();
  Regrouper regrouper(editor, where);
  slot = regrouper.with_rank(slot, from.size());
  return from.size() < to.size()
             ? regrouper.split(slot, dim, to.slice(dim, count).vec())
             : regrouper.join(slot, dim, from.slice(dim, count), to[dim], model);
}

Node regrouping(const Editor& editor, Slot slot, IntArrayRef to) {
  const IntArrayRef from = *editor.sizes(slot);
  const auto [dim, count] = split_between(from, to).value();
  return from.size() < to.size()
             ? unflattening(slot, dim, to.slice(dim, count))
             : call_of("flatten.using_ints", {use(slot), {dim}, {dim + count - 1}});
}

}  // namespace at::inline sconce::program
