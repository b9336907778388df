#include <torch/internal/stable_abi/Values.h>

#include <c10/util/ScopeExit.h>

#include <bit>

namespace torch::inline sconce::stable_abi {
namespace {

using c10::IValue;

// A schema's type: "Tensor?[]" is a list of "Tensor?".
struct Type {
  std::string_view name;

  bool is(std::string_view other) const { return name == other; }
  bool is_optional() const { return name.ends_with('?'); }
  bool is_list() const { return name.ends_with("[]"); }
  Type inner() const { return {name.substr(0, name.size() - (is_optional() ? 1 : 2))}; }
  [[noreturn]] void refuse() const {
    C10_THROW_ERROR(NotImplementedError, c10::str("the stable ABI cannot pass a ", name));
  }
};

template <class T>
StableIValue word_of(T* pointer) {
  return reinterpret_cast<StableIValue>(pointer);
}

template <class T>
T& pointee(StableIValue word, Type type) {
  TORCH_CHECK(word != 0, "the extension gave a null pointer for a ", type.name);
  return *reinterpret_cast<T*>(word);
}

void release(Type type, StableIValue word) noexcept {
  if (word == 0) return;
  if (type.is_optional()) {
    const std::unique_ptr<StableIValue> box(reinterpret_cast<StableIValue*>(word));
    release(type.inner(), *box);
  } else if (type.is_list()) {
    const std::unique_ptr<StableListOpaque> list(reinterpret_cast<StableListOpaque*>(word));
    for (const StableIValue item : list->items) release(type.inner(), item);
  } else if (type.is("Tensor")) {
    delete reinterpret_cast<AtenTensorHandle>(word);
  } else if (type.is("str")) {
    delete reinterpret_cast<StringOpaque*>(word);
  }
}

void write(Type type, const IValue& value, StableIValue& word);

template <class Items>
void write_items(Type type, const Items& items, StableIValue& word) {
  auto* const list = new StableListOpaque{std::vector<StableIValue>(items.size())};
  word = word_of(list);
  for (size_t i = 0; i < items.size(); ++i) write(type, IValue(items[i]), list->items[i]);
}

// `word` starts as 0, and can be released at any point.
void write(Type type, const IValue& value, StableIValue& word) {
  if (type.is("Tensor")) {
    word = word_of(handle_of(value.toTensor()));
  } else if (type.is("int") || type.is("ScalarType") || type.is("Layout") ||
             type.is("MemoryFormat")) {
    word = value.toInt();
  } else if (type.is("float")) {
    word = std::bit_cast<StableIValue>(value.toDouble());
  } else if (type.is("bool")) {
    word = value.toBool() ? 1 : 0;
  } else if (type.is_optional()) {
    if (value.isNone()) return;
    auto* const box = new StableIValue(0);  // Older extensions free it with `delete`.
    word = word_of(box);
    write(type.inner(), value, *box);
  } else if (type.is("int[]")) {
    write_items(type.inner(), value.toIntVector(), word);
  } else if (type.is("float[]")) {
    write_items(type.inner(), value.toDoubleVector(), word);
  } else if (type.is("bool[]")) {
    write_items(type.inner(), value.toBoolList(), word);
  } else if (type.is("Tensor[]")) {
    write_items(type.inner(), value.toTensorListRef(), word);
  } else if (type.is("Tensor?[]")) {
    write_items(type.inner(), value.toOptionalTensorList(), word);
  } else if (type.is_list()) {
    write_items(type.inner(), value.items_of(IValue::Container::GenericList), word);
  } else if (type.is("str")) {
    word = word_of(new StringOpaque{value.toStringRef()});
  } else if (type.is("Device")) {
    const at::Device device = value.toDevice();
    word = static_cast<StableIValue>(device.type()) << 32 | static_cast<uint32_t>(device.index());
  } else {
    type.refuse();
  }
}

IValue read(Type type, StableIValue word);

template <class List>
List read_items(Type type, StableIValue word) {
  using Item = typename List::value_type;
  List items;
  for (const StableIValue item : pointee<StableListOpaque>(word, type).items) {
    if constexpr (std::is_same_v<Item, IValue>) {
      items.push_back(read(type.inner(), item));
    } else {
      items.push_back(read(type.inner(), item).to<Item>());
    }
  }
  return items;
}

// A value narrower than a word is in its low bits.
IValue read(Type type, StableIValue word) {
  const auto low = static_cast<int32_t>(word);
  if (type.is("Tensor")) return pointee<AtenTensorOpaque>(word, type).tensor;
  if (type.is("int")) return static_cast<int64_t>(word);
  if (type.is("float")) return std::bit_cast<double>(word);
  if (type.is("bool")) return static_cast<uint8_t>(word) != 0;
  if (type.is_optional())
    return word == 0 ? IValue() : read(type.inner(), pointee<StableIValue>(word, type));
  if (type.is("int[]")) return read_items<std::vector<int64_t>>(type, word);
  if (type.is("float[]")) return read_items<std::vector<double>>(type, word);
  if (type.is("bool[]")) return read_items<std::vector<bool>>(type, word);
  if (type.is("Tensor[]")) return read_items<std::vector<at::Tensor>>(type, word);
  if (type.is("Tensor?[]")) return read_items<IValue::OptionalTensors>(type, word);
  if (type.is_list()) return {IValue::Container::GenericList, read_items<c10::Stack>(type, word)};
  if (type.is("ScalarType")) return dtype_of(low);
  if (type.is("Layout")) return IValue(low).toLayout();
  if (type.is("MemoryFormat")) return IValue(low).toMemoryFormat();
  if (type.is("Device")) return device_of(static_cast<int32_t>(word >> 32), low);
  if (type.is("str")) return pointee<StringOpaque>(word, type).text;
  type.refuse();
}

void release_all(c10::ArrayRef<c10::Argument> types, const StableIValue* words) noexcept {
  for (size_t i = 0; i < types.size(); ++i) release({types[i].type_name()}, words[i]);
}

}  // namespace

void pack(c10::ArrayRef<c10::Argument> types, c10::ArrayRef<IValue> values, StableIValue* words) {
  std::fill_n(words, types.size(), 0);
  const auto undone = c10::make_scope_fail([&] { release_all(types, words); });
  for (size_t i = 0; i < types.size(); ++i) write({types[i].type_name()}, values[i], words[i]);
}

void unpack(c10::ArrayRef<c10::Argument> types, const StableIValue* words, c10::Stack& values) {
  const auto freed = c10::make_scope_exit([&] { release_all(types, words); });
  for (size_t i = 0; i < types.size(); ++i)
    values.push_back(read({types[i].type_name()}, words[i]));
}

}  // namespace torch::inline sconce::stable_abi
