#include <ATen/native/cpu/common/Convert.h>

#include <ATen/native/cpu/common/Bits.h>
#include <ATen/native/cpu/common/Clones.h>

#include <algorithm>
#include <cstring>

namespace at::inline sconce::native::cpu {
namespace {

using ConvertLoop = void (*)(void* to, const void* from, int64_t count);

template <class To, class From>
SCONCE_CPU_CLONES void convert(void* to, const void* from, int64_t count) {
  auto* out = static_cast<Bits<To>*>(to);
  const auto* in = static_cast<const Bits<From>*>(from);
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) out[i] = cast_bits<To, From>(in[i]);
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

// Null if the dtypes are the same.
ConvertLoop arithmetic_loop(ScalarType to, ScalarType from) {
  return c10::detail::visit_dtype(to, [&]<class To>() {
    return c10::detail::visit_dtype(from, []<class From>() -> ConvertLoop {
      if constexpr (math::is_same<To, From>) {
        return nullptr;
      } else {
        return &convert<To, From>;
      }
    });
  });
}

// A storage-only dtype has loops to and from a carrier, through which it reaches all the others.
// That takes 16 loops in place of 150, and rounds no differently.
struct Carriage {
  ScalarType stored;
  ScalarType carrier;
  ConvertLoop load;
  ConvertLoop store;
};

template <class Stored, class Carrier>
constexpr Carriage carriage() {
  return {CppTypeToScalarType<Stored>::value, CppTypeToScalarType<Carrier>::value,
          &convert<Carrier, Stored>, &convert<Stored, Carrier>};
}

Carriage carriage_of(ScalarType stored, ScalarType other) {
  if (stored == kUInt64) {  // which no one dtype holds
    if (other == kDouble) return carriage<uint64_t, double>();
    return isFloatingType(other) ? carriage<uint64_t, float>() : carriage<uint64_t, int64_t>();
  }
  static constexpr Carriage kCarriages[] = {
      carriage<Float8_e4m3fn, float>(), carriage<Float8_e4m3fnuz, float>(),
      carriage<Float8_e5m2, float>(), carriage<uint16_t, int32_t>(), carriage<uint32_t, int64_t>()};
  const Carriage* const found = std::ranges::find(kCarriages, stored, &Carriage::stored);
  TORCH_INTERNAL_ASSERT(found != std::end(kCarriages), "nothing carries ", stored);
  return *found;
}

C10_NOINLINE void convert_by_carrier(void* to, ScalarType to_type, const void* from,
                                     ScalarType from_type, int64_t count) {
  const bool loads = c10::detail::is_storage_only(from_type);
  const Carriage way = loads ? carriage_of(from_type, to_type) : carriage_of(to_type, from_type);
  if (way.carrier == to_type) return way.load(to, from, count);
  if (way.carrier == from_type) return way.store(to, from, count);
  constexpr int64_t kChunk = 512;
  alignas(64) std::byte carried[kChunk * sizeof(int64_t)];
  for (int64_t done = 0; done < count; done += kChunk) {
    const int64_t length = std::min(kChunk, count - done);
    convert_elements(carried, way.carrier,
                     static_cast<const std::byte*>(from) + done * elementSize(from_type), from_type,
                     length);
    convert_elements(static_cast<std::byte*>(to) + done * elementSize(to_type), to_type, carried,
                     way.carrier, length);
  }
}

}  // namespace

void convert_elements(void* to, ScalarType to_type, const void* from, ScalarType from_type,
                      int64_t count) {
  if (to_type == from_type) {
    std::memmove(to, from, count * elementSize(to_type));
  } else if (c10::detail::is_storage_only(to_type) || c10::detail::is_storage_only(from_type)) {
    convert_by_carrier(to, to_type, from, from_type, count);
  } else {
    arithmetic_loop(to_type, from_type)(to, from, count);
  }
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
