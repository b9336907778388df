#include <ATen/native/cpu/common/Elements.h>

#include <ATen/native/cpu/common/Bits.h>
#include <ATen/native/cpu/common/Clones.h>

namespace at::inline sconce::native::cpu {
namespace {

template <class To, class From>
SCONCE_CPU_CLONES void convert_run(const Bits<From>* from, int64_t count, Bits<To>* to) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) to[i] = cast_bits<To, From>(from[i]);
}

}  // namespace

template <class Value>
void Reader<Value>::convert(int64_t offset, int64_t stride, int64_t count, Value* buffer) const {
  c10::detail::visit_dtype(type_, [&]<class T>() {
    if (stride == 1) {
      return convert_run<Value, T>(static_cast<const Bits<T>*>(data_) + offset, count, buffer);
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
    convert_run<T, Value>(values, count, static_cast<Bits<T>*>(data_) + offset);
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
