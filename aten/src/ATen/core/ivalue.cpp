#include <ATen/core/ivalue.h>

namespace c10::inline sconce {
namespace {

template <class T>
void print(std::ostream& out, const T& value) {
  out << value;
}
void print(std::ostream& out, std::monostate /*none*/) { out << "None"; }
void print(std::ostream& out, bool value) { out << (value ? "True" : "False"); }
void print(std::ostream& out, const std::string& text) { out << '"' << text << '"'; }

void print(std::ostream& out, const at::Generator& generator) {
  if (!generator.defined()) return print(out, "undefined");
  out << "Generator on " << generator.device();
}

void print(std::ostream& out, const Storage& storage) {
  if (!storage) return print(out, "undefined");
  out << "Storage of " << storage.nbytes() << " bytes on " << storage.device();
}

void print(std::ostream& out, const at::Tensor& tensor) {
  if (!tensor.defined()) return print(out, "undefined");
  out << tensor.scalar_type() << tensor.sizes();
  if (!tensor.is_contiguous()) out << " strides " << tensor.strides();
  out << " on " << tensor.device();
}

template <class T>
void print(std::ostream& out, const std::vector<T>& items) {
  print_list(out, std::vector<IValue>(items.begin(), items.end()));
}
void print(std::ostream& out, const std::vector<bool>& items) { print_list(out, items); }
void print(std::ostream& out, const IValue::OptionalTensors& items) { print(out, items.vec()); }

void print(std::ostream& out, IValue::Container kind, ArrayRef<IValue> items) {
  if (kind == IValue::Container::GenericList) return print(out, items);
  const bool is_dict = kind == IValue::Container::GenericDict;
  out << (is_dict ? '{' : '(');
  for (size_t i = 0; i < items.size(); ++i)
    out << (i == 0 ? "" : is_dict && i % 2 == 1 ? ": " : ", ") << items[i];
  out << (is_dict ? '}' : ')');
}

const char* name_of(IValue::Container kind) {
  constexpr const char* kNames[] = {"GenericList", "Tuple", "GenericDict"};
  return kNames[static_cast<size_t>(kind)];
}

}  // namespace

IValue::IValue() noexcept = default;
IValue::IValue(const IValue& other) = default;
IValue::IValue(IValue&& other) noexcept = default;
IValue& IValue::operator=(const IValue& other) = default;
IValue& IValue::operator=(IValue&& other) noexcept = default;
IValue::~IValue() = default;

IValue::IValue(const Scalar& number) {
  if (number.isBoolean()) {
    value_ = number.toBool();
  } else if (number.isFloatingPoint()) {
    value_ = number.toDouble();
  } else if (number.exceeds_int64()) {
    value_ = number.toUInt64();
  } else {
    value_ = number.toLong();
  }
}

IValue::IValue(Device device) : value_(device) {}
IValue::IValue(at::Generator generator) : value_(std::move(generator)) {}
IValue::IValue(Storage storage) : value_(std::move(storage)) {}
IValue::IValue(std::string text) : value_(std::move(text)) {}
IValue::IValue(std::string_view text) : value_(std::string(text)) {}
IValue::IValue(const at::Tensor& tensor) : value_(tensor) {}
IValue::IValue(std::vector<int64_t> list) : value_(std::move(list)) {}
IValue::IValue(std::vector<double> list) : value_(std::move(list)) {}
IValue::IValue(std::vector<bool> list) : value_(std::move(list)) {}
IValue::IValue(std::vector<at::Tensor> list) : value_(std::move(list)) {}
IValue::IValue(OptionalTensors list) : value_(std::move(list)) {}

IValue::IValue(Container kind, std::vector<IValue> items) {
  TORCH_CHECK_VALUE(kind != Container::GenericDict || items.size() % 2 == 0, "a key has no value");
  value_ = Items{kind, std::make_shared<const std::vector<IValue>>(std::move(items))};
}

std::string IValue::tagKind() const {
  if (holds<Items>()) return name_of(std::get<Items>(value_).kind);
  constexpr const char* kKinds[] = {"None",
                                    "Bool",
                                    "Int",
                                    "UInt",
                                    "Double",
                                    "Device",
                                    "String",
                                    "Tensor",
                                    "IntList",
                                    "DoubleList",
                                    "BoolList",
                                    "TensorList",
                                    "OptionalTensorList",
                                    "Generator",
                                    "Storage"};
  static_assert(std::size(kKinds) + 1 == std::variant_size_v<decltype(value_)>);
  return kKinds[value_.index()];
}

template <class T>
const T& IValue::expect(const char* kind) const {
  TORCH_CHECK_TYPE(holds<T>(), "expected ", kind, " but got ", tagKind());
  return std::get<T>(value_);
}

bool IValue::toBool() const { return expect<bool>("Bool"); }
int64_t IValue::toInt() const { return expect<int64_t>("Int"); }
double IValue::toDouble() const {
  return isInt() || holds<uint64_t>() ? toScalar().toDouble() : expect<double>("Double");
}

Scalar IValue::toScalar() const {
  if (isBool()) return toBool();
  if (isInt()) return toInt();
  if (holds<uint64_t>()) return std::get<uint64_t>(value_);
  return expect<double>("Scalar");
}

ScalarType IValue::toScalarType() const {
  const auto dtype = static_cast<ScalarType>(toScalar().toChar());
  TORCH_CHECK_TYPE(elementSize(dtype) != 0, "unsupported dtype number ", toInt());
  return dtype;
}

Layout IValue::toLayout() const {
  TORCH_CHECK_TYPE(toInt() == 0, "unsupported layout number ", toInt());
  return kStrided;
}

MemoryFormat IValue::toMemoryFormat() const {
  TORCH_CHECK_TYPE(toInt() >= 0 && toInt() <= static_cast<int>(MemoryFormat::ChannelsLast3d),
                   "unknown memory format number ", toInt());
  return static_cast<MemoryFormat>(toInt());
}

Device IValue::toDevice() const { return expect<Device>("Device"); }
at::Generator IValue::toGenerator() const { return expect<at::Generator>("Generator"); }
Storage IValue::toStorage() const { return expect<Storage>("Storage"); }
const std::string& IValue::toStringRef() const { return expect<std::string>("String"); }
const at::Tensor& IValue::toTensor() const& { return expect<at::Tensor>("Tensor"); }
at::Tensor& IValue::toTensor() & {
  return const_cast<at::Tensor&>(std::as_const(*this).toTensor());
}
at::Tensor IValue::toTensor() && { return std::move(toTensor()); }

const std::vector<int64_t>& IValue::toIntVector() const {
  return expect<std::vector<int64_t>>("IntList");
}
const std::vector<double>& IValue::toDoubleVector() const {
  return expect<std::vector<double>>("DoubleList");
}
const std::vector<bool>& IValue::toBoolList() const {
  return expect<std::vector<bool>>("BoolList");
}
at::TensorList IValue::toTensorListRef() const {
  return expect<std::vector<at::Tensor>>("TensorList");
}
IValue::OptionalTensors IValue::toOptionalTensorList() const {
  if (!isTensorList()) return expect<OptionalTensors>("OptionalTensorList");
  return {toTensorListRef().begin(), toTensorListRef().end()};
}

ArrayRef<IValue> IValue::items_of(Container kind) const {
  TORCH_CHECK_TYPE(is(kind), "expected ", name_of(kind), " but got ", tagKind());
  return *std::get<Items>(value_).items;
}

std::ostream& operator<<(std::ostream& out, const IValue& value) {
  std::visit(
      [&]<class T>(const T& held) {
        if constexpr (std::is_same_v<T, IValue::Items>) {
          print(out, held.kind, *held.items);
        } else {
          print(out, held);
        }
      },
      value.value_);
  return out;
}

}  // namespace c10::inline sconce
