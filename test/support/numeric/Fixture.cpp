#include <support/numeric/Fixture.h>

namespace numeric_test {
namespace {

double tolerance_of(at::ScalarType dtype) {
  if (dtype == at::kBFloat16) return 8e-3;
  if (dtype == at::kHalf) return 1e-3;
  if (dtype == at::kFloat) return 1e-5;
  return dtype == at::kDouble ? 1e-11 : 0;
}

Tensor poison(const Sizes& sizes, const Tensor& like) {
  return at::full(sizes, like.is_floating_point() ? NAN : 100, like.options());
}

}  // namespace

Doubles values_of(const Tensor& tensor) {
  const Tensor host = tensor.cpu().to(at::kDouble).contiguous();
  return {host.const_data_ptr<double>(), host.const_data_ptr<double>() + host.numel()};
}

testing::AssertionResult is_close(const Tensor& actual, const Doubles& expected) {
  const Doubles values = values_of(actual);
  if (values.size() != expected.size()) {
    return testing::AssertionFailure() << values.size() << " elements, not " << expected.size();
  }
  double typical = 0;
  for (const double value : expected) typical += std::isfinite(value) ? std::abs(value) : 0;
  typical /= static_cast<double>(expected.size());
  const double tolerance = tolerance_of(actual.scalar_type());
  const double floor = actual.scalar_type() == at::kHalf ? 0x1p-24 : 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const double got = values[i];
    const double want = expected[i];
    const bool close = std::isfinite(want) &&
                       std::abs(got - want) <= tolerance * (std::abs(want) + typical) + floor;
    if (!close && got != want && !(std::isnan(got) && std::isnan(want))) {
      return testing::AssertionFailure() << "element " << i << " of " << actual.scalar_type()
                                         << actual.sizes() << " is " << got << ", not " << want;
    }
  }
  return testing::AssertionSuccess();
}

Doubles map_lines(const Tensor& tensor, int64_t dim, const std::function<Doubles(Doubles)>& body) {
  const Doubles values = values_of(tensor);
  const int64_t length = tensor.size(dim);
  int64_t inner = 1;
  for (int64_t d = dim + 1; d < tensor.dim(); ++d) inner *= tensor.size(d);
  const int64_t outer = tensor.numel() / length / inner;
  Doubles results;
  for (int64_t o = 0; o < outer; ++o) {
    for (int64_t i = 0; i < inner; ++i) {
      Doubles line(length);
      for (int64_t k = 0; k < length; ++k) line[k] = values[(o * length + k) * inner + i];
      line = body(std::move(line));
      results.resize(outer * line.size() * inner);
      for (size_t k = 0; k < line.size(); ++k) results[(o * line.size() + k) * inner + i] = line[k];
    }
  }
  return results;
}

std::vector<Tensor> layouts_of(const Tensor& tensor) {
  Sizes padded = tensor.sizes().vec();
  padded.back() = 2 * padded.back() + 1;
  const Tensor offset =
      poison({tensor.numel() + 2}, tensor).narrow(0, 1, tensor.numel()).view(tensor.sizes());
  const Tensor sliced = poison(padded, tensor).narrow(-1, 1, tensor.size(-1));
  const Tensor stepped = poison(padded, tensor).slice(-1, 1, padded.back(), 2);
  return {tensor, tensor.transpose(0, -1).contiguous().transpose(0, -1), offset.copy_(tensor),
          sliced.copy_(tensor), stepped.copy_(tensor)};
}

Tensor OnDevice::random(const Sizes& sizes, at::ScalarType dtype, double low, double high) {
  const Tensor host = at::empty(sizes, at::kDouble);
  std::generate_n(host.data_ptr<double>(), host.numel(),
                  [&] { return low + (high - low) * 0x1p-32 * static_cast<double>(engine_()); });
  return host.to(dtype).to(GetParam());
}

}  // namespace numeric_test
