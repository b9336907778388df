#include <ATen/native/cpu/common/Elements.h>

#include <ATen/math/Cast.h>
#include <ATen/native/cpu/common/Clones.h>

namespace at::inline sconce::native::cpu {
namespace {

/// GCC vectorises no load of a bool or of a class, so those are moved as their bits.
template <class T>
using bits_t = math::choose_t<math::is_reduced<T>, uint16_t,
                              math::choose_t<math::is_same<T, bool>, uint8_t, T>>;

template <class To, class From>
SCONCE_CPU_CLONES void convert_run(const bits_t<From>* from, int64_t count, bits_t<To>* to) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    if constexpr (math::is_reduced<From>) {
      to[i] = math::cast<To>(static_cast<float>(From(from[i], From::from_bits())));
    } else if constexpr (math::is_same<From, bool>) {
      to[i] = from[i] != 0 ? 1 : 0;
    } else if constexpr (math::is_reduced<To>) {
      to[i] = To(static_cast<float>(from[i])).x;
    } else {
      to[i] = math::cast<To>(from[i]);
    }
  }
}

}  // namespace

template <class Value>
void Reader<Value>::convert(int64_t offset, int64_t stride, int64_t count, Value* buffer) const {
  c10::detail::visit_dtype(type_, [&]<class T>() {
    if (stride == 1) {
      return convert_run<Value, T>(static_cast<const bits_t<T>*>(data_) + offset, count, buffer);
    }
    for (int64_t i = 0; i < count; ++i) {
      buffer[i] =
          math::cast<Value>(static_cast<const math::stored_t<T>*>(data_)[offset + i * stride]);
    }
  });
}

template <class Value>
void Writer<Value>::convert(int64_t offset, int64_t count, const Value* values) const {
  c10::detail::visit_dtype(type_, [&]<class T>() {
    convert_run<T, Value>(values, count, static_cast<bits_t<T>*>(data_) + offset);
  });
}

template class Reader<int32_t>;
template class Reader<int64_t>;
template class Reader<float>;
template class Reader<double>;
template class Writer<int32_t>;
template class Writer<int64_t>;
template class Writer<float>;
template class Writer<double>;

}  // namespace at::inline sconce::native::cpu
