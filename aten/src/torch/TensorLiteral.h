#pragma once

#include <ATen/FromData.h>
#include <ATen/Functions.h>

namespace torch::detail::inline sconce {

/// A number, a vector or braced lists of them.
struct TensorLiteral {
  TensorLiteral() : values(at::empty(0)) {}
  template <class T>
    requires std::is_convertible_v<T, double>
  TensorLiteral(T number) : values(at::tensor(number).squeeze()), written_numbers{number} {}
  template <class T>
  TensorLiteral(at::ArrayRef<T> numbers) : values(at::tensor(numbers)) {}
  template <class T>
  TensorLiteral(const std::vector<T>& numbers) : TensorLiteral(at::ArrayRef<T>(numbers)) {}
  TensorLiteral(std::initializer_list<TensorLiteral> items) {
    std::vector<at::Tensor> rows;
    rows.reserve(items.size());
    for (const TensorLiteral& item : items) {
      rows.push_back(item.values);
      written_numbers.insert(written_numbers.end(), item.written_numbers.begin(),
                             item.written_numbers.end());
    }
    values = at::stack(rows);
  }

  at::Tensor values;
  std::vector<at::Scalar> written_numbers;  ///< These must fit the dtype; a vector's are only cast.
};

}  // namespace torch::detail::inline sconce

namespace torch::inline sconce {

/// Unlike at::tensor, it nests, gives a number no dimension, and makes int Long and double Float.
inline at::Tensor tensor(const detail::TensorLiteral& literal, at::TensorOptions options = {},
                         c10::CallSite site = std::source_location::current()) {
  const at::ScalarType written = literal.values.scalar_type();
  if (!options.has_dtype() && written == at::kInt) options = options.dtype(at::kLong);
  if (!options.has_dtype() && written == at::kDouble) options = options.dtype(at::kFloat);
  const at::ScalarType dtype = options.scalar_type_opt().value_or(written);
  if (!at::isReducedFloatingType(dtype)) {
    for (const at::Scalar& number : literal.written_numbers) number.check_fits(dtype);
  }
  return literal.values.to(options, false, false, std::nullopt, site);
}

}  // namespace torch::inline sconce
