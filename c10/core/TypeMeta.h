#pragma once

#include <c10/core/ScalarType.h>

#include <string_view>

namespace caffe2::inline sconce {

/// What Tensor::dtype() returns: a ScalarType under another name.
class TypeMeta {
 public:
  constexpr TypeMeta() = default;

  static constexpr TypeMeta fromScalarType(c10::ScalarType type) { return TypeMeta(type); }
  template <class T>
  static constexpr TypeMeta Make() {
    return TypeMeta(c10::CppTypeToScalarType<T>::value);
  }

  constexpr c10::ScalarType toScalarType() const { return type_; }
  constexpr size_t itemsize() const { return c10::elementSize(type_); }
  std::string_view name() const { return c10::detail::cpp_name(type_); }
  template <class T>
  constexpr bool Match() const {
    return *this == Make<T>();
  }

  constexpr bool operator==(const TypeMeta&) const = default;
  constexpr bool operator==(c10::ScalarType type) const { return type_ == type; }
  friend std::ostream& operator<<(std::ostream& out, TypeMeta meta) { return out << meta.name(); }

 private:
  constexpr explicit TypeMeta(c10::ScalarType type) : type_(type) {}

  c10::ScalarType type_ = c10::ScalarType::Undefined;
};

}  // namespace caffe2::inline sconce

namespace c10::inline sconce {

constexpr ScalarType typeMetaToScalarType(caffe2::TypeMeta meta) { return meta.toScalarType(); }
constexpr caffe2::TypeMeta scalarTypeToTypeMeta(ScalarType type) {
  return caffe2::TypeMeta::fromScalarType(type);
}

}  // namespace c10::inline sconce
