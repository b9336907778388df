#pragma once

// A tensor's layout as a kernel's argument, and the offset of its nth element.

#include <c10/util/Exception.h>

namespace at::cuda::inline sconce::detail {

inline constexpr int MAX_TENSORINFO_DIMS = 25;

template <class T, class Index>
struct TensorInfo {
  TensorInfo() = default;
  TensorInfo(T* first, int rank, const Index* given_sizes, const Index* given_strides)
      : data(first), dims(rank) {
    TORCH_CHECK(rank <= MAX_TENSORINFO_DIMS, "a TensorInfo holds at most ", MAX_TENSORINFO_DIMS,
                " dimensions, not ", rank);
    for (int dim = 0; dim < rank; ++dim) {
      sizes[dim] = given_sizes[dim];
      strides[dim] = given_strides[dim];
    }
  }

  /// Leaves one element along `dim`, so that offsets are those of its lines' starts.
  void reduceDim(int dim) {
    TORCH_CHECK_INDEX(dim >= 0 && dim < dims, "there is no dimension ", dim, " among ", dims);
    sizes[dim] = 1;
  }

  /// Merges the dimensions that run on from each other, but for `kept`, and returns where that is.
  int collapseDims(int kept = -1) {
    TORCH_CHECK_INDEX(kept >= -1 && kept < dims, "there is no dimension ", kept, " among ", dims);
    int count = 0;
    int kept_at = -1;
    for (int dim = 0; dim < dims; ++dim) {
      if (dim == kept) {
        kept_at = count;
      } else if (sizes[dim] == 1) {
        continue;
      } else if (count - 1 != kept_at && strides[count - 1] == sizes[dim] * strides[dim]) {
        sizes[count - 1] *= sizes[dim];
        strides[count - 1] = strides[dim];
        continue;
      }
      sizes[count] = sizes[dim];
      strides[count++] = strides[dim];
    }
    if (count == 0 || (count == 1 && sizes[0] == 1)) sizes[0] = strides[0] = count = 1;
    dims = count;
    return kept_at;
  }

  C10_HOST_DEVICE bool isContiguous() const { return dims == 1 && strides[0] == 1; }

  T* data = nullptr;
  Index sizes[MAX_TENSORINFO_DIMS];
  Index strides[MAX_TENSORINFO_DIMS];
  int dims = 0;
};

/// `kDims` is the rank, or -1 to read that at run time.
template <class T, class Index, int kDims>
struct IndexToOffset {
  static C10_HOST_DEVICE Index get(Index nth, const TensorInfo<T, Index>& info) {
    Index offset = 0;
    for (int dim = (kDims < 0 ? info.dims : kDims) - 1; dim > 0; --dim) {
      offset += nth % info.sizes[dim] * info.strides[dim];
      nth /= info.sizes[dim];
    }
    return offset + nth * info.strides[0];
  }
};

}  // namespace at::cuda::inline sconce::detail
