#pragma once

#include <c10/util/ArrayRef.h>

namespace c10::inline sconce {

enum class MemoryFormat : int8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };
C10_API std::ostream& operator<<(std::ostream& out, MemoryFormat format);

enum class Layout : int8_t { Strided };
inline constexpr Layout kStrided = Layout::Strided;
C10_API std::ostream& operator<<(std::ostream& out, Layout layout);

}  // namespace c10::inline sconce

namespace c10::detail::inline sconce {

/// The strides of a new tensor in `format`, which must suit the number of sizes.
C10_API DimVector strides_for(IntArrayRef sizes, MemoryFormat format = MemoryFormat::Contiguous);

/// Whether the strides are exactly those of `format`, dimensions of size 1 aside.
C10_API bool has_format(IntArrayRef sizes, IntArrayRef strides, MemoryFormat format);

/// The channels-last format whose order the strides follow, gaps allowed; otherwise Contiguous.
C10_API MemoryFormat nearest_format(IntArrayRef sizes, IntArrayRef strides);

/// Whether some order of the dimensions is contiguous.
C10_API bool is_dense(IntArrayRef sizes, IntArrayRef strides);

}  // namespace c10::detail::inline sconce

#define LEGACY_CONTIGUOUS_MEMORY_FORMAT ::c10::MemoryFormat::Contiguous
