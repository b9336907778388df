#include <ATen/core/Tensor.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

namespace at::inline sconce {
namespace {

// One notation for the whole tensor, so that its columns line up.
std::vector<std::string> format_elements(const Tensor& tensor) {
  const Tensor host = tensor.cpu().to(tensor.is_floating_point() ? kDouble : kLong).contiguous();
  std::vector<std::string> texts;
  if (!host.is_floating_point()) {
    for (const int64_t value : IntArrayRef(host.const_data_ptr<int64_t>(), host.numel())) {
      texts.push_back(tensor.is_signed() ? fmt::to_string(value)
                                         : fmt::to_string(static_cast<uint64_t>(value)));
    }
    return texts;
  }
  const ArrayRef<double> values(host.const_data_ptr<double>(), host.numel());
  bool whole = true;
  double largest = 0;
  double smallest = 1;
  for (const double value : values) {
    if (!std::isfinite(value) || value == 0) continue;
    whole = whole && value == std::floor(value);
    largest = std::max(largest, std::abs(value));
    smallest = std::min(smallest, std::abs(value));
  }
  const bool scientific = whole ? largest >= 1e9 : largest >= 1e5 || smallest < 1e-4;
  for (const double value : values) {
    texts.push_back(scientific ? fmt::format("{:.4e}", value)
                               : fmt::format("{:.{}f}", value, whole ? 0 : 4));
  }
  return texts;
}

// "(2,1,.,.) = ": which matrix this is, counted from one.
std::string matrix_heading(IntArrayRef sizes, int64_t matrix) {
  std::string heading = ".,.) = \n";
  for (size_t dim = sizes.size() - 2; dim-- > 0; matrix /= sizes[dim]) {
    heading.insert(0, fmt::format("{},", matrix % sizes[dim] + 1));
  }
  return '(' + heading;
}

void print_elements(std::ostream& out, const Tensor& tensor) {
  const std::vector<std::string> texts = format_elements(tensor);
  size_t width = 0;
  for (const std::string& text : texts)
    width = std::max(width, text.size() + (text[0] == '-' ? 0 : 1));
  const int64_t columns = tensor.dim() >= 2 ? tensor.size(-1) : 1;
  const int64_t per_matrix = tensor.dim() > 2 ? tensor.size(-2) * columns : 0;
  for (int64_t i = 0; i < tensor.numel(); ++i) {
    if (per_matrix != 0 && i % per_matrix == 0)
      out << (i > 0 ? "\n" : "") << matrix_heading(tensor.sizes(), i / per_matrix);
    out << fmt::format("{:>{}}", texts[i], tensor.dim() > 0 ? width : 0)
        << ((i + 1) % columns == 0 ? '\n' : ' ');
  }
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  if (!tensor.defined()) return out << "[ Tensor (undefined) ]";
  if (!tensor.is_meta()) print_elements(out, tensor);
  return out << fmt::format("[ {}{{{}}} ]", tensor.toString(), fmt::join(tensor.sizes(), ","));
}

}  // namespace at::inline sconce
