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
  MaskSum(Editor& editor, const Node& root, ScalarType scores)
      : editor_(editor), root_(root), scores_(scores) {}

  void apply(const ScoreMask& mask) {
    Operand term = use(mask.slot);
    if (!mask.fill && scores_ == kFloat && isReducedFloatingType(dtype_of(term)))
      term = insert("_to_copy", {term, {kFloat}}, kFloat, sizes_of(term));
    if (!mask.fill) {
      sum_ = sum_.is_none()
                 ? term
                 : insert("add.Tensor", {sum_, term}, promoteTypes(dtype_of(sum_), dtype_of(term)),
                          broadcast(sum_, term));
      return;
    }
    if (mask.fills_where_false) term = insert("logical_not", {term}, kBool, sizes_of(term));
    replaced_ = replaced_.is_none()
                    ? term
                    : insert("logical_or", {replaced_, term}, kBool, broadcast(replaced_, term));
    if (sum_.is_none()) sum_ = insert("zeros_like", {term, {scores_}}, scores_, sizes_of(term));
    fill(term, swallows_scores(*mask.fill, scores_) ? *mask.fill : kLowestBFloat16);
  }

  MergedMasks finish() {
    if (sum_.is_none()) return {};
    if (dtype_of(sum_) == kHalf || (dtype_of(sum_) == kFloat && editor_.target().narrow == kHalf)) {
      // Half's lowest swallows a score in a sum of halves. The operator sums in float32.
      sum_ = insert("_to_copy", {sum_, {kFloat}}, kFloat, sizes_of(sum_));
      fill(insert("eq.Scalar", {sum_, {kLowestHalf}}, kBool, sizes_of(sum_)),
           std::numeric_limits<float>::lowest());
    }
    return {sum_, replaced_};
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

  void fill(const Operand& where, double value) {
    sum_ = insert("masked_fill.Scalar", {sum_, where, {value}}, dtype_of(sum_),
                  broadcast(sum_, where));
  }

  Editor& editor_;
  const Node& root_;
  ScalarType scores_;
  Operand sum_, replaced_;
};

}  // namespace

bool can_merge(const Editor& editor, ArrayRef<ScoreMask> masks, ScoreDtypes dtypes) {
  const ScalarType dtype = dtypes.scores;
  return std::ranges::all_of(masks, [&](const ScoreMask& mask) {
    const ScalarType its = editor.dtype(mask.slot);
    if (!mask.fill) return its == dtypes.heads || (its == kFloat && dtype != kDouble);
    // Beside another mask's low numbers, it matters just how low a fill is.
    return its == kBool && (swallows_scores(*mask.fill, dtype) ||
                            (*mask.fill <= kHighestFill && masks.size() == 1 && dtype != kHalf));
  });
}

MergedMasks merge_masks(Editor& editor, const Node& root, ArrayRef<ScoreMask> masks,
                        ScoreDtypes dtypes) {
  MaskSum sum(editor, root, dtypes.scores);
  for (const ScoreMask& mask : masks) sum.apply(mask);
  return sum.finish();
}

}  // namespace at::inline sconce::program
