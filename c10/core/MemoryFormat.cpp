#include <c10/core/MemoryFormat.h>

#include <algorithm>

namespace c10::inline sconce {
namespace {

size_t required_rank(MemoryFormat format) { return format == MemoryFormat::ChannelsLast ? 4 : 5; }

// The dimension that comes `step` places from the fastest one.
size_t nth_fastest(size_t step, size_t rank, MemoryFormat format) {
  if (format == MemoryFormat::Contiguous) return rank - 1 - step;
  if (step == 0) return 1;
  return step == rank - 1 ? 0 : rank - step;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, MemoryFormat format) {
  constexpr const char* kNames[] = {"Contiguous", "Preserve", "ChannelsLast", "ChannelsLast3d"};
  const auto index = static_cast<uint8_t>(format);
  return out << (index < std::size(kNames) ? kNames[index] : "an unknown memory format");
}

std::ostream& operator<<(std::ostream& out, Layout /*layout*/) { return out << "Strided"; }

}  // namespace c10::inline sconce

namespace c10::detail::inline sconce {

DimVector strides_for(IntArrayRef sizes, MemoryFormat format) {
  const size_t rank = sizes.size();
  TORCH_CHECK(format != MemoryFormat::Preserve, "there is no memory format to preserve");
  TORCH_CHECK(format == MemoryFormat::Contiguous || rank == required_rank(format), format,
              " needs ", required_rank(format), " dimensions, but the sizes are ", sizes);
  DimVector strides;
  strides.resize_for_overwrite(rank);
  uint64_t stride = 1;  // may wrap: the tensor refuses such sizes itself
  for (size_t step = 0; step < rank; ++step) {
    const size_t dim = nth_fastest(step, rank, format);
    strides[dim] = static_cast<int64_t>(stride);
    stride *= std::max<int64_t>(sizes[dim], 1);
  }
  return strides;
}

bool has_format(IntArrayRef sizes, IntArrayRef strides, MemoryFormat format) {
  const size_t rank = sizes.size();
  if (format == MemoryFormat::Preserve) format = MemoryFormat::Contiguous;
  if (format != MemoryFormat::Contiguous && rank != required_rank(format)) return false;
  int64_t expected = 1;
  for (size_t step = 0; step < rank; ++step) {
    const size_t dim = nth_fastest(step, rank, format);
    if (sizes[dim] != 1 && strides[dim] != expected) return false;
    expected *= std::max<int64_t>(sizes[dim], 1);
  }
  return true;
}

MemoryFormat nearest_format(IntArrayRef sizes, IntArrayRef strides) {
  const size_t rank = sizes.size();
  if ((rank != 4 && rank != 5) || strides[1] == 0) return MemoryFormat::Contiguous;
  const MemoryFormat format = rank == 4 ? MemoryFormat::ChannelsLast : MemoryFormat::ChannelsLast3d;
  int64_t extent = 0;
  for (size_t step = 0; step < rank; ++step) {
    const size_t dim = nth_fastest(step, rank, format);
    // One element per image fits either format; PyTorch calls that contiguous.
    const bool ambiguous = dim == 0 && extent == strides[1];
    if (sizes[dim] == 0 || strides[dim] < extent || ambiguous) return MemoryFormat::Contiguous;
    extent = strides[dim] * sizes[dim];
  }
  return format;
}

bool is_dense(IntArrayRef sizes, IntArrayRef strides) {
  SmallVector<std::pair<int64_t, int64_t>, 6> dims;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    if (sizes[dim] > 1) dims.emplace_back(strides[dim], sizes[dim]);
  }
  std::sort(dims.begin(), dims.end());
  int64_t expected = 1;
  for (const auto& [stride, size] : dims) {
    if (stride != expected) return false;
    expected *= size;
  }
  return true;
}

}  // namespace c10::detail::inline sconce
