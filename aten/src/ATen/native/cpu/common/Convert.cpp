#include <ATen/native/cpu/common/Convert.h>

#include <ATen/native/cpu/common/Bits.h>
#include <ATen/native/cpu/common/Clones.h>

#include <cstring>

namespace at::inline sconce::native::cpu {
namespace {

template <class To, class From>
SCONCE_CPU_CLONES void convert(void* to, const void* from, int64_t count) {
  auto* out = static_cast<Bits<To>*>(to);
  const auto* in = static_cast<const Bits<From>*>(from);
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) out[i] = cast_bits<To, From>(in[i]);
}

template <size_t kItemsize>
void copy(void* to, const void* from, int64_t count) {
  std::memmove(to, from, count * kItemsize);
}

template <class Word>
SCONCE_CPU_CLONES void copy_words(Word* to, int64_t to_stride, const Word* from,
                                  int64_t from_stride, int64_t count) {
  if (to_stride == 1 && from_stride == 0) {
    const Word value = *from;
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) to[i] = value;
  } else if (to_stride == 1 && from_stride == 1) {
    std::memmove(to, from, count * sizeof(Word));
  } else {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) to[i * to_stride] = from[i * from_stride];
  }
}

}  // namespace

ConvertLoop convert_loop(ScalarType to, ScalarType from) {
  return c10::detail::visit_dtype(to, [&]<class To>() {
    return c10::detail::visit_dtype(from, []<class From>() -> ConvertLoop {
      if constexpr (math::is_same<To, From>) {
        return &copy<sizeof(To)>;
      } else {
        return &convert<To, From>;
      }
    });
  });
}

void copy_strided(void* to, int64_t to_stride, const void* from, int64_t from_stride, int64_t count,
                  size_t itemsize) {
  const auto as = [&]<class Word>(Word /*tag*/) {
    copy_words(static_cast<Word*>(to), to_stride, static_cast<const Word*>(from), from_stride,
               count);
  };
  if (itemsize == 1) return as(uint8_t());
  if (itemsize == 2) return as(uint16_t());
  itemsize == 4 ? as(uint32_t()) : as(uint64_t());
}

}  // namespace at::inline sconce::native::cpu
