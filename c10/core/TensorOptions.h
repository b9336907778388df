#pragma once

#include <c10/core/Device.h>
#include <c10/core/MemoryFormat.h>
#include <c10/core/TypeMeta.h>
#include <c10/util/Optional.h>

namespace c10::inline sconce {

/// The properties of a tensor to be made. Each is optional; setters return a changed copy.
class TensorOptions {
 public:
  TensorOptions() = default;
  TensorOptions(ScalarType dtype) : dtype_(dtype) {}
  TensorOptions(caffe2::TypeMeta dtype) : dtype_(dtype.toScalarType()) {}
  TensorOptions(Device device) : device_(device) {}
  TensorOptions(DeviceType type, DeviceIndex index = -1) : device_(Device(type, index)) {}
  TensorOptions(const std::string& device) : device_(Device(device)) {}
  // A template, so that the literal 0 is no null pointer here: arange(-5, 0) would be ambiguous.
  template <std::same_as<char> Char>
  TensorOptions(const Char* device) : device_(Device(device)) {}
  TensorOptions(Layout /*strided*/) {}
  TensorOptions(MemoryFormat format) : memory_format_(format) {}

  [[nodiscard]] TensorOptions dtype(std::optional<ScalarType> dtype) const {
    return with(&TensorOptions::dtype_, dtype);
  }
  [[nodiscard]] TensorOptions dtype(caffe2::TypeMeta meta) const {
    return dtype(meta.toScalarType());
  }
  template <class T>
  [[nodiscard]] TensorOptions dtype() const {
    return dtype(CppTypeToScalarType<T>::value);
  }
  [[nodiscard]] TensorOptions device(std::optional<Device> device) const {
    return with(&TensorOptions::device_, device);
  }
  [[nodiscard]] TensorOptions device(DeviceType type, DeviceIndex index = -1) const {
    return device(Device(type, index));
  }
  [[nodiscard]] TensorOptions device(const char* name) const { return device(Device(name)); }
  [[nodiscard]] TensorOptions pinned_memory(std::optional<bool> pinned) const {
    return with(&TensorOptions::pinned_, pinned);
  }
  [[nodiscard]] TensorOptions memory_format(std::optional<MemoryFormat> format) const {
    return with(&TensorOptions::memory_format_, format);
  }
  [[nodiscard]] TensorOptions layout(std::optional<Layout> /*strided*/) const { return *this; }
  [[nodiscard]] TensorOptions requires_grad(std::optional<bool> required) const {
    TORCH_CHECK_NOT_IMPLEMENTED(!required.value_or(false), "Sconce has no autograd");
    return *this;
  }

  caffe2::TypeMeta dtype() const { return scalarTypeToTypeMeta(dtype_.value_or(kFloat)); }
  Device device() const { return device_.value_or(kCPU); }
  DeviceIndex device_index() const { return device().index(); }
  bool pinned_memory() const { return pinned_.value_or(false); }
  Layout layout() const { return kStrided; }
  bool requires_grad() const { return false; }

  bool has_dtype() const { return dtype_.has_value(); }
  bool has_device() const { return device_.has_value(); }
  bool has_memory_format() const { return memory_format_.has_value(); }
  std::optional<ScalarType> scalar_type_opt() const { return dtype_; }
  std::optional<Device> device_opt() const { return device_; }
  std::optional<Layout> layout_opt() const { return std::nullopt; }
  std::optional<bool> pinned_memory_opt() const { return pinned_; }
  std::optional<MemoryFormat> memory_format_opt() const { return memory_format_; }

 private:
  template <class Field>
  TensorOptions with(Field TensorOptions::* field, const Field& value) const {
    TensorOptions changed = *this;
    changed.*field = value;
    return changed;
  }

  std::optional<ScalarType> dtype_;
  std::optional<Device> device_;
  std::optional<bool> pinned_;
  std::optional<MemoryFormat> memory_format_;
};

inline TensorOptions dtype(ScalarType type) { return type; }
inline TensorOptions dtype(caffe2::TypeMeta meta) { return meta; }
template <class T>
TensorOptions dtype() {
  return CppTypeToScalarType<T>::value;
}
inline TensorOptions device(Device device) { return device; }
inline TensorOptions memory_format(MemoryFormat format) { return format; }

inline std::ostream& operator<<(std::ostream& out, const TensorOptions& options) {
  return out << "TensorOptions(dtype=" << options.dtype() << ", device=" << options.device() << ')';
}

}  // namespace c10::inline sconce
