#pragma once

// Elements of any dtype as values of the type that a loop computes in, so that loops are compiled
// once for each of those types. `Value` is int32_t, int64_t, float or double.

#include <c10/core/ScalarType.h>
#include <c10/util/Exception.h>

namespace at::inline sconce::native::cpu {

template <class Value>
class Reader {
 public:
  Reader(const void* data, ScalarType type) : data_(data), type_(type) {}

  /// `count` values from `offset` on: in place if they are there already, otherwise in `buffer`.
  const Value* read(int64_t offset, int64_t stride, int64_t count, Value* buffer) const {
    if (type_ == CppTypeToScalarType<Value>::value && stride == 1) {
      return static_cast<const Value*>(data_) + offset;
    }
    convert(offset, stride, count, buffer);
    return buffer;
  }

 private:
  void convert(int64_t offset, int64_t stride, int64_t count, Value* buffer) const;

  const void* data_;
  ScalarType type_;
};

template <class Value>
class Writer {
 public:
  Writer(void* data, ScalarType type) : data_(data), type_(type) {}

  /// Where to compute values that are then passed to write(): in place if possible.
  Value* stage(int64_t offset, Value* buffer) const {
    return type_ == CppTypeToScalarType<Value>::value ? static_cast<Value*>(data_) + offset
                                                      : buffer;
  }

  void write(int64_t offset, int64_t count, const Value* values) const {
    Value* const in_place = stage(offset, nullptr);
    if (in_place != nullptr && count == 1) {
      *in_place = *values;
    } else if (in_place != values) {
      convert(offset, count, values);
    }
  }

 private:
  void convert(int64_t offset, int64_t count, const Value* values) const;

  void* data_;
  ScalarType type_;
};

/// Calls `body.template operator()<Value>()` for one of the four types that loops compute in.
template <class Body>
void visit_value_type(ScalarType type, const Body& body) {
  if (type == kFloat) return body.template operator()<float>();
  if (type == kDouble) return body.template operator()<double>();
  if (type == kLong) return body.template operator()<int64_t>();
  TORCH_INTERNAL_ASSERT(type == kInt, "no loop computes in ", type);
  body.template operator()<int32_t>();
}

}  // namespace at::inline sconce::native::cpu
