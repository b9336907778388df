#pragma once

#include <ATen/core/ivalue.h>

namespace c10::detail::inline sconce {

/// For each C++ type that an operator may take or return: its name in a schema, and how to get it
/// from an IValue, into which the result may point.
template <class T>
struct Unbox {
  static_assert(sizeof(T) == 0,
                "an operator cannot take or return this type; use int64_t for integers and "
                "double for floats");
};

#define SCONCE_UNBOX(Type, schema_name, expression)                  \
  template <>                                                        \
  struct Unbox<Type> {                                               \
    static std::string name() { return schema_name; }                \
    static decltype(auto) from(IValue& value) { return expression; } \
  }
SCONCE_UNBOX(at::Tensor, "Tensor", value.toTensor());
SCONCE_UNBOX(bool, "bool", value.toBool());
SCONCE_UNBOX(int64_t, "int", value.toInt());
SCONCE_UNBOX(double, "float", value.toDouble());
SCONCE_UNBOX(Scalar, "Scalar", value.toScalar());
SCONCE_UNBOX(ScalarType, "ScalarType", value.toScalarType());
SCONCE_UNBOX(Layout, "Layout", value.toLayout());
SCONCE_UNBOX(MemoryFormat, "MemoryFormat", value.toMemoryFormat());
SCONCE_UNBOX(Device, "Device", value.toDevice());
SCONCE_UNBOX(at::Generator, "Generator", value.toGenerator());
SCONCE_UNBOX(Storage, "Storage", value.toStorage());
SCONCE_UNBOX(std::string, "str", value.toStringRef());
SCONCE_UNBOX(std::string_view, "str", value.toStringView());
SCONCE_UNBOX(IntArrayRef, "int[]", IntArrayRef(value.toIntVector()));
SCONCE_UNBOX(ArrayRef<double>, "float[]", ArrayRef<double>(value.toDoubleVector()));
SCONCE_UNBOX(at::TensorList, "Tensor[]", value.toTensorListRef());
SCONCE_UNBOX(std::vector<int64_t>, "int[]", value.toIntVector());
SCONCE_UNBOX(std::vector<double>, "float[]", value.toDoubleVector());
SCONCE_UNBOX(std::vector<bool>, "bool[]", value.toBoolList());
SCONCE_UNBOX(std::vector<at::Tensor>, "Tensor[]", value.toTensorVector());
SCONCE_UNBOX(std::vector<std::optional<at::Tensor>>, "Tensor?[]", value.toOptionalTensorList());
SCONCE_UNBOX(IValue::OptionalTensors, "Tensor?[]", value.toOptionalTensorList());
#undef SCONCE_UNBOX

template <class T>
struct Unbox<std::optional<T>> {
  static std::string name() { return Unbox<T>::name() + '?'; }
  static std::optional<T> from(IValue& value) {
    return value.isNone() ? std::nullopt : std::optional<T>(Unbox<T>::from(value));
  }
};

template <class T>
struct Unbox<OptionalArrayRef<T>> : Unbox<std::optional<ArrayRef<T>>> {};

template <class T>
  requires kIsGenericItem<T>
struct Unbox<std::vector<T>> {
  static std::string name() { return Unbox<T>::name() + "[]"; }
  static std::vector<T> from(IValue& value) {
    std::vector<T> list;
    for (const IValue& item : value.items_of(IValue::Container::GenericList))
      list.push_back(item.to<T>());
    return list;
  }
};

template <class First, class... Rest>
struct Unbox<std::tuple<First, Rest...>> {
  static std::string name() {
    return (('(' + Unbox<First>::name()) + ... + (", " + Unbox<Rest>::name())) + ')';
  }
  static std::tuple<First, Rest...> from(IValue& value) {
    const ArrayRef<IValue> items = value.items_of(IValue::Container::Tuple);
    TORCH_CHECK_TYPE(items.size() == 1 + sizeof...(Rest), "expected ", name(), " but got ", value);
    return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return std::tuple<First, Rest...>(items[0].to<First>(), items[1 + kIndex].to<Rest>()...);
    }(std::index_sequence_for<Rest...>());
  }
};

template <class Key, class Value>
struct Unbox<Dict<Key, Value>> {
  static std::string name() {
    return str("Dict(", Unbox<Key>::name(), ", ", Unbox<Value>::name(), ')');
  }
  static Dict<Key, Value> from(IValue& value) {
    const ArrayRef<IValue> items = value.items_of(IValue::Container::GenericDict);
    Dict<Key, Value> dict;
    for (size_t i = 0; i < items.size(); i += 2)
      dict.insert_or_assign(items[i].to<Key>(), items[i + 1].to<Value>());
    return dict;
  }
};

template <class T>
struct Unbox<List<T>> : Unbox<std::vector<T>> {
  static List<T> from(IValue& value) {
    const auto& items = Unbox<std::vector<T>>::from(value);
    return List<T>(items.begin(), items.end());
  }
};

template <class T, size_t N>
struct Unbox<std::array<T, N>> : Unbox<std::vector<T>> {
  static std::array<T, N> from(IValue& value) {
    const auto& items = Unbox<std::vector<T>>::from(value);
    TORCH_CHECK(items.size() == N, "expected a list of ", N, " items, not ", items.size());
    std::array<T, N> result{};
    std::copy_n(items.begin(), N, result.begin());
    return result;
  }
};

// Not inlined: every signature has a boxed entry, and all of them must be compiled.
template <class T>
C10_NOINLINE decltype(auto) unbox(IValue& value) {
  return Unbox<std::remove_cvref_t<T>>::from(value);
}

}  // namespace c10::detail::inline sconce

namespace c10::inline sconce {

template <class T>
T IValue::to() const {
  return detail::unbox<T>(const_cast<IValue&>(*this));
}

}  // namespace c10::inline sconce
