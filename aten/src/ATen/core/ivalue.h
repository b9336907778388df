#pragma once

#include <ATen/core/Tensor.h>

#include <variant>

namespace c10::inline sconce {

template <class Key, class Value>
class Dict;

}  // namespace c10::inline sconce

namespace c10::detail::inline sconce {

/// Whether a list of `T` is boxed item by item, as no built-in operator's is.
template <class T>
inline constexpr bool kIsGenericItem = std::is_same_v<T, std::string>;
template <class T>
inline constexpr bool kIsGenericItem<std::vector<T>> = true;
template <class T>
inline constexpr bool kIsGenericItem<List<T>> = true;
template <class T>
inline constexpr bool kIsGenericItem<std::optional<T>> = !std::is_same_v<T, at::Tensor>;
template <class... Ts>
inline constexpr bool kIsGenericItem<std::tuple<Ts...>> = true;
template <class Key, class Value>
inline constexpr bool kIsGenericItem<Dict<Key, Value>> = true;

}  // namespace c10::detail::inline sconce

namespace c10::inline sconce {

/// Any argument or result of an operator. Dtypes, layouts and memory formats are held as integers.
class TORCH_API IValue {
 public:
  using OptionalTensors = List<std::optional<at::Tensor>>;

  /// Each holds copies of its items. A dictionary's keys and values alternate.
  enum class Container : uint8_t { GenericList, Tuple, GenericDict };

  IValue() noexcept;
  IValue(const IValue& other);
  IValue(IValue&& other) noexcept;
  IValue& operator=(const IValue& other);
  IValue& operator=(IValue&& other) noexcept;
  ~IValue();

  IValue(std::nullopt_t /*none*/) noexcept : IValue() {}
  IValue(const Scalar& number);
  template <class T>
    requires std::is_arithmetic_v<T>
  IValue(T number) : IValue(Scalar(number)) {}
  IValue(ScalarType dtype) : IValue(static_cast<int64_t>(dtype)) {}
  IValue(Layout layout) : IValue(static_cast<int64_t>(layout)) {}
  IValue(MemoryFormat format) : IValue(static_cast<int64_t>(format)) {}
  IValue(Device device);
  IValue(at::Generator generator);
  IValue(Storage storage);
  IValue(std::string text);
  IValue(std::string_view text);
  IValue(const char* text) : IValue(std::string_view(text)) {}
  IValue(const at::Tensor& tensor);
  IValue(std::vector<int64_t> list);
  IValue(std::vector<double> list);
  IValue(std::vector<bool> list);
  IValue(std::vector<at::Tensor> list);
  IValue(OptionalTensors list);
  IValue(const std::vector<std::optional<at::Tensor>>& list)
      : IValue(OptionalTensors(list.begin(), list.end())) {}
  template <class T>
  IValue(ArrayRef<T> list) : IValue(list.vec()) {}
  template <class T, size_t N>
  IValue(const std::array<T, N>& list) : IValue(std::vector<T>(list.begin(), list.end())) {}
  template <class T>
  IValue(const std::optional<T>& value) : IValue(value ? IValue(*value) : IValue()) {}
  IValue(Container kind, std::vector<IValue> items);
  template <class T>
    requires detail::kIsGenericItem<T>
  IValue(const std::vector<T>& list)
      : IValue(Container::GenericList, std::vector<IValue>(list.begin(), list.end())) {}
  template <class... Ts>
  IValue(const std::tuple<Ts...>& tuple)
      : IValue(Container::Tuple,
               std::apply([](const auto&... each) { return std::vector<IValue>{IValue(each)...}; },
                          tuple)) {}
  template <class Key, class Value>
  IValue(const Dict<Key, Value>& dict) {
    std::vector<IValue> items;
    for (const auto& entry : dict) items.insert(items.end(), {entry.key(), entry.value()});
    *this = IValue(Container::GenericDict, std::move(items));
  }

  bool isNone() const noexcept { return holds<std::monostate>(); }
  bool isBool() const noexcept { return holds<bool>(); }
  bool isInt() const noexcept { return holds<int64_t>(); }
  bool isDouble() const noexcept { return holds<double>(); }
  bool isScalar() const noexcept { return isBool() || isInt() || isDouble() || holds<uint64_t>(); }
  bool isDevice() const noexcept { return holds<Device>(); }
  bool isGenerator() const noexcept { return holds<at::Generator>(); }
  bool isStorage() const noexcept { return holds<Storage>(); }
  bool isString() const noexcept { return holds<std::string>(); }
  bool isTensor() const noexcept { return holds<at::Tensor>(); }
  bool isIntList() const noexcept { return holds<std::vector<int64_t>>(); }
  bool isDoubleList() const noexcept { return holds<std::vector<double>>(); }
  bool isBoolList() const noexcept { return holds<std::vector<bool>>(); }
  bool isTensorList() const noexcept { return holds<std::vector<at::Tensor>>(); }
  bool isOptionalTensorList() const noexcept { return holds<OptionalTensors>(); }
  bool is(Container kind) const noexcept {
    return holds<Items>() && std::get_if<Items>(&value_)->kind == kind;
  }
  bool isTuple() const noexcept { return is(Container::Tuple); }
  bool isGenericDict() const noexcept { return is(Container::GenericDict); }
  /// "Tensor", "Int", ...
  std::string tagKind() const;

  // Each throws a TypeError if the value is of another kind.
  bool toBool() const;
  int64_t toInt() const;
  double toDouble() const;
  Scalar toScalar() const;
  ScalarType toScalarType() const;
  Layout toLayout() const;
  MemoryFormat toMemoryFormat() const;
  Device toDevice() const;
  at::Generator toGenerator() const;
  Storage toStorage() const;
  const std::string& toStringRef() const;
  std::string_view toStringView() const { return toStringRef(); }
  const at::Tensor& toTensor() const&;
  at::Tensor& toTensor() &;
  at::Tensor toTensor() &&;
  const std::vector<int64_t>& toIntVector() const;
  List<int64_t> toIntList() const { return List<int64_t>(IntArrayRef(toIntVector())); }
  const std::vector<double>& toDoubleVector() const;
  const std::vector<bool>& toBoolList() const;
  OptionalTensors toOptionalTensorList() const;
  // By value, so that `for (auto& t : pop(stack).toTensorVector())` is safe.
  std::vector<at::Tensor> toTensorVector() const { return toTensorListRef().vec(); }
  List<at::Tensor> toTensorList() const { return List<at::Tensor>(toTensorListRef()); }
  at::TensorList toTensorListRef() const;
  ArrayRef<IValue> items_of(Container kind) const;

  /// Defined in <ATen/core/boxing/Unbox.h>.
  template <class T>
  T to() const;
  template <class T>
  std::optional<T> toOptional() const {
    return to<std::optional<T>>();
  }

  /// Calls `visit` with each defined tensor that the value holds.
  template <class Visit>
  void for_each_tensor(Visit&& visit) const {
    if (isTensor() && toTensor().defined()) visit(toTensor());
    for (const at::Tensor& tensor : isTensorList() ? toTensorListRef() : at::TensorList()) {
      if (tensor.defined()) visit(tensor);
    }
    if (const Items* const held = std::get_if<Items>(&value_)) {
      for (const IValue& item : *held->items) item.for_each_tensor(visit);
    }
    if (!isOptionalTensorList()) return;
    for (const auto& tensor : std::get<OptionalTensors>(value_)) {
      if (tensor && tensor->defined()) visit(*tensor);
    }
  }

  /// Prints a tensor as its dtype, sizes and device, without reading its data.
  friend TORCH_API std::ostream& operator<<(std::ostream& out, const IValue& value);

 private:
  struct Items {
    Container kind;
    std::shared_ptr<const std::vector<IValue>> items;
  };

  template <class T>
  bool holds() const noexcept {
    return std::holds_alternative<T>(value_);
  }
  template <class T>
  const T& expect(const char* kind) const;

  std::variant<std::monostate, bool, int64_t, uint64_t, double, Device, std::string, at::Tensor,
               std::vector<int64_t>, std::vector<double>, std::vector<bool>,
               std::vector<at::Tensor>, OptionalTensors, at::Generator, Storage, Items>
      value_;
};

using Stack = std::vector<IValue>;

}  // namespace c10::inline sconce
