#pragma once

// Broadcasting and planning take longer than the rest of a small op, and depend only on layouts.
// So each thread remembers their outcome for the elementwise calls that it made lately.
#include <ATen/native/cuda/elementwise/ElementwisePolicy.h>
#include <ATen/native/elementwise/Operand.h>
#include <c10/util/internal/BoundedCache.h>

#include <bit>

namespace at::inline sconce::native::cuda {

/// All that decides a call's results and launch, apart from addresses and the values of numbers.
class CallSignature {
 public:
  CallSignature() = default;
  CallSignature(uint32_t body, ArrayRef<Operand> inputs, ArrayRef<ScalarType> result_types) {
    add(body | uint64_t{inputs.size()} << 32);
    for (const ScalarType dtype : result_types) add(static_cast<uint64_t>(dtype));
    for (const Operand& input : inputs) {
      const TensorImpl* tensor = input.tensor ? input.tensor->unsafeGetTensorImpl() : nullptr;
      const size_t rank = tensor != nullptr ? tensor->dim() : 0;
      if (input.dims != 0 || size_ + 1 + 2 * rank > kMaxWords) {
        size_ = 0;
        return;
      }
      if (tensor == nullptr) {
        add(~static_cast<uint64_t>(input.number.type()));
        continue;
      }
      add(std::bit_cast<uint16_t>(tensor->device()) << 8 |
          static_cast<uint64_t>(tensor->scalar_type()) |
          reinterpret_cast<uintptr_t>(tensor->raw_data()) % 16 << 24 | rank << 32);
      for (size_t dim = 0; dim < rank; ++dim) {
        add(tensor->sizes()[dim]);
        add(tensor->strides()[dim]);
      }
    }
  }

  /// A call with very many dimensions, or with reversed ones, has no signature.
  bool exists() const { return size_ != 0; }

  bool operator==(const CallSignature& other) const {
    return size_ == other.size_ && std::equal(words_, words_ + size_, other.words_);
  }

  struct Hash {
    size_t operator()(const CallSignature& signature) const { return signature.hash_; }
  };

 private:
  static constexpr size_t kMaxWords = 40;
  static_assert(kMaxWords > kDescribedOperands);

  void add(uint64_t word) {
    words_[size_++] = word;
    hash_ = std::rotl(hash_, 7) + word;
  }

  uint32_t size_ = 0;
  uint64_t hash_ = 0;
  uint64_t words_[kMaxWords];
};

struct RecentCall {
  Device device = kCUDA;
  Tensor result_layout;  ///< On Meta
  ElementwiseLaunch launch;
};

using RecentCalls = c10::detail::BoundedCache<CallSignature, RecentCall, 256, CallSignature::Hash>;

}  // namespace at::inline sconce::native::cuda
