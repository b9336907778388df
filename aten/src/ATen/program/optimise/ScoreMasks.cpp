#include <ATen/program/optimise/ScoreMasks.h>

#include <ATen/math/Attention.h>

#include <cmath>
#include <limits>

namespace at::inline sconce::program {
namespace {

constexpr double kLowestHalf = -65504;
constexpr double kLowestBFloat16 = -0x1.FEp127;
// No real score is as low.
constexpr double kHighestFill = -1e9;

// Adding it to a score is as good as putting it in the score's place.
bool swallows_scores(double fill, ScalarType dtype) {
  return fill <= math::kFaint || (dtype == kHalf && fill == kLowestHalf);
}

class MaskSum {
 public:
  MaskSum(Editor& editor, const Node& root) : editor_(editor), root_(root) {}

  void apply(const ScoreMask& mask) {
    Operand term = use(mask.slot);
    if (!mask.fill) {
      sum_ = sum_.is_none()
                 ? term
                 : insert("add.Tensor", {sum_, term}, promoteTypes(dtype_of(sum_), dtype_of(term)),
                          broadcast(sum_, term));
      return;
    }
    if (mask.fills_where_false) term = insert("logical_not", {term}, kBool, sizes_of(term));
    const ScalarType dtype = editor_.dtype(root_.result());
    if (sum_.is_none()) sum_ = insert("zeros_like", {term, {dtype}}, dtype, sizes_of(term));
    fill(term, swallows_scores(*mask.fill, dtype) ? *mask.fill : kLowestBFloat16);
    if (std::isfinite(*mask.fill)) faint_.push_back(term);
  }

  Operand finish(bool zeroes_hidden_rows) {
    if (sum_.is_none()) return sum_;
    if (dtype_of(sum_) == kHalf || (dtype_of(sum_) == kFloat && editor_.target().narrow == kHalf)) {
      // Half's lowest swallows a score in a sum of halves. The operator sums in float32.
      sum_ = insert("_to_copy", {sum_, {kFloat}}, kFloat, sizes_of(sum_));
      fill(insert("eq.Scalar", {sum_, {kLowestHalf}}, kBool, sizes_of(sum_)),
           std::numeric_limits<float>::lowest());
    }
    if (!faint_.empty()) {
      // A score that was replaced counts for nothing, even a NaN, unless its whole row is as low.
      const Operand is_firm = insert("gt.Scalar", {sum_, {math::kFirm}}, kBool, sizes_of(sum_));
      const Operand sees_some = of_each_row("any.dim", is_firm);
      for (const Operand& term : faint_)
        fill(insert("logical_and", {term, sees_some}, kBool, broadcast(term, sees_some)),
             -INFINITY);
    }
    // A row that sees no key is zero in the operator, and must stay NaN.
    if (!zeroes_hidden_rows)
      fill(of_each_row("all.dim", insert("isneginf", {sum_}, kBool, sizes_of(sum_))), NAN);
    return sum_;
  }

 private:
  using Sizes = std::optional<std::vector<int64_t>>;

  ScalarType dtype_of(const Operand& value) const { return editor_.dtype(value.slot); }
  Sizes sizes_of(const Operand& value) const { return editor_.values()[value.slot].sizes; }

  // Unknown if it takes the call to tell which of two sizes is 1.
  Sizes broadcast(const Operand& a, const Operand& b) const {
    Sizes longer = sizes_of(a);
    Sizes shorter = sizes_of(b);
    if (!longer || !shorter) return std::nullopt;
    if (longer->size() < shorter->size()) std::swap(longer, shorter);
    auto size = longer->end() - std::ssize(*shorter);
    for (const int64_t other : *shorter) {
      if (*size == 1) *size = other;
      if (*size++ != other && other != 1) return std::nullopt;
    }
    return longer;
  }

  Operand insert(const char* name, std::vector<Operand> operands, ScalarType dtype,
                 const Sizes& sizes) {
    const Value result{.is_tensor = true, .dtype = dtype, .sizes = sizes};
    return editor_.insert(root_, call_of(name, std::move(operands)), result);
  }

  Operand of_each_row(const char* reduction, const Operand& flags) {
    Sizes sizes = sizes_of(flags);
    if (sizes) sizes->back() = 1;
    return insert(reduction, {flags, {-1}, {true}}, kBool, sizes);
  }

  void fill(const Operand& where, double value) {
    sum_ = insert("masked_fill.Scalar", {sum_, where, {value}}, dtype_of(sum_),
                  broadcast(sum_, where));
  }

  Editor& editor_;
  const Node& root_;
  Operand sum_;
  std::vector<Operand> faint_;  // Where a finite number was filled in.
};

}  // namespace

bool can_merge(const Editor& editor, ArrayRef<ScoreMask> masks, ScalarType dtype) {
  return std::ranges::all_of(masks, [&](const ScoreMask& mask) {
    const ScalarType its = editor.dtype(mask.slot);
    if (!mask.fill) return its == dtype || (its == kFloat && dtype != kDouble);
    // Beside another mask's low numbers, it matters just how low a fill is.
    return its == kBool && (swallows_scores(*mask.fill, dtype) ||
                            (*mask.fill <= kHighestFill && masks.size() == 1 && dtype != kHalf));
  });
}

Operand merge_masks(Editor& editor, const Node& root, ArrayRef<ScoreMask> masks,
                    bool zeroes_hidden_rows) {
  MaskSum sum(editor, root);
  for (const ScoreMask& mask : masks) sum.apply(mask);
  return sum.finish(zeroes_hidden_rows);
}

}  // namespace at::inline sconce::program
