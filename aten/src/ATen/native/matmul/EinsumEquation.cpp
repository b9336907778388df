#include <ATen/native/matmul/EinsumEquation.h>

#include <algorithm>
#include <map>
#include <string>

namespace at::inline sconce::native {
namespace {

/// A letter; or a dimension within an ellipsis, counted from its end and so negative.
using Label = int64_t;
using Labels = DimVector;

/// The part of an equation that describes one tensor.
class Subscripts {
 public:
  explicit Subscripts(std::string_view text) {
    for (size_t i = 0; i < text.size(); ++i) {
      const char next = text[i];
      if (text.substr(i).starts_with("...")) {
        TORCH_CHECK(!has_ellipsis(), "'", text, "' has more than one ellipsis");
        ellipsis_ = letter_count();
        i += 2;
      } else if (next != ' ') {
        TORCH_CHECK((next >= 'a' && next <= 'z') || (next >= 'A' && next <= 'Z'), "'", next,
                    "' in '", text, "' is neither a letter nor part of an ellipsis");
        letters_.push_back(next);
      }
    }
  }

  bool has_ellipsis() const { return ellipsis_ >= 0; }
  int64_t letter_count() const { return std::ssize(letters_); }

  /// An ellipsis, if there is one, stands for `covered` dimensions.
  Labels labels(int64_t covered) const {
    Labels all;
    for (int64_t i = 0; i <= letter_count(); ++i) {
      for (Label label = -covered; i == ellipsis_ && label < 0; ++label) all.push_back(label);
      if (i < letter_count()) all.push_back(letters_[i]);
    }
    return all;
  }

 private:
  std::string letters_;
  int64_t ellipsis_ = -1;  ///< How many letters come before it
};

std::string name_of_label(Label label) {
  return label < 0 ? c10::str("dimension ", label, " of the ellipsis")
                   : c10::str("subscript ", static_cast<char>(label));
}

std::vector<Labels> operand_labels(std::string_view text, TensorList operands) {
  const auto described = std::ranges::count(text, ',') + 1;
  TORCH_CHECK(described == std::ssize(operands), "'", text, "' describes ", described,
              " operands, but there are ", operands.size());
  std::vector<Labels> all;
  all.reserve(operands.size());
  for (const Tensor& operand : operands) {
    const std::string_view own = text.substr(0, text.find(','));
    text.remove_prefix(std::min(own.size() + 1, text.size()));
    const Subscripts subscripts(own);
    const int64_t covered = operand.dim() - subscripts.letter_count();
    TORCH_CHECK(subscripts.has_ellipsis() ? covered >= 0 : covered == 0, "'", own,
                "' does not describe operand ", all.size(), ", which has sizes ", operand.sizes());
    all.push_back(subscripts.labels(covered));
  }
  return all;
}

struct Use {
  int64_t count = 0;
  int64_t size = 1;
  int64_t axis = -1;
};
using Uses = std::map<Label, Use>;

Uses uses_of(const std::vector<Labels>& labels, TensorList operands) {
  Uses uses;
  for (size_t i = 0; i < operands.size(); ++i) {
    const IntArrayRef sizes = operands[i].sizes();
    for (size_t dim = 0; dim < sizes.size(); ++dim) {
      const Label label = labels[i][dim];
      const int64_t size = sizes[dim];
      const int64_t first_size = sizes[std::ranges::find(labels[i], label) - labels[i].begin()];
      TORCH_CHECK(size == first_size, name_of_label(label), " has both size ", first_size,
                  " and size ", size, " in operand ", i);
      Use& use = uses[label];
      TORCH_CHECK(size == use.size || size == 1 || use.size == 1, name_of_label(label),
                  " has size ", size, " in operand ", i, ", but size ", use.size,
                  " in an earlier one");
      if (size != 1) use.size = size;
      ++use.count;
    }
  }
  return uses;
}

/// Without an arrow: the ellipsis, then the letters that occur once, in alphabetical order.
Labels implied_result(const Uses& uses) {
  Labels labels;
  for (const auto& [label, use] : uses) {
    if (label < 0 || use.count == 1) labels.push_back(label);
  }
  return labels;
}

}  // namespace

EinsumEquation::EinsumEquation(std::string_view text, TensorList operands) {
  const size_t arrow = text.find("->");
  operand_axes = operand_labels(text.substr(0, arrow), operands);
  Uses uses = uses_of(operand_axes, operands);
  const auto number = [&](Use& use) {
    use.axis = std::ssize(sizes);
    sizes.push_back(use.size);
  };

  const int64_t covered = std::distance(uses.begin(), uses.lower_bound(0));
  const Labels result = arrow == std::string_view::npos
                            ? implied_result(uses)
                            : Subscripts(text.substr(arrow + 2)).labels(covered);
  for (const Label label : result) {
    TORCH_CHECK(uses.contains(label), "the result's ", name_of_label(label), " is in no operand");
    TORCH_CHECK(uses[label].axis < 0, "the result has ", name_of_label(label), " twice");
    number(uses[label]);
  }
  result_rank = std::ssize(result);
  for (auto& [label, use] : uses) {
    if (use.axis < 0) number(use);
  }
  for (Labels& labels : operand_axes) {
    for (Label& label : labels) label = uses[label].axis;
  }
}

}  // namespace at::inline sconce::native
