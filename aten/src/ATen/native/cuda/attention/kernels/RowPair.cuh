#pragma once

#include <ATen/native/cuda/attention/kernels/AttentionTask.cuh>
#include <ATen/native/cuda/common/kernels/Packed16.cuh>
#include <ATen/native/cuda/common/kernels/Vector.cuh>

namespace at::inline sconce::native::cuda {

// The running softmax of the two rows that the tensor cores give a thread, 8 apart. Four threads
// share them: of each run j of 8 columns, a thread has two of the upper row at 4j and two of the
// lower at 4j + 2. Every thread of a warp makes each call.
template <class Format, class Mask, int kKeys>
class RowPair {
 public:
  using Task = AttentionTask<Mask, kKeys>;
  using Scores = float[kKeys / 2];
  using Weights = uint4[kKeys / 16];

  __device__ RowPair(const AttentionArgs& args, const Task& task, int warp)
      : args_(args), task_(task), row_(16 * warp + threadIdx.x % 32 / 4) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const QueryRow at = task.row(args, row_ + 8 * half);
      limits_[half] = args.key_limit(at.query);
      if constexpr (kMasked)
        masks_[half] = args.mask.row<const Mask>(task.batch, at.head, at.query);
    }
  }

  // Turns products into weights under the rows' new peaks. Earlier sums then need rescale().
  __device__ __forceinline__ void weigh(Scores& scores, KeyTile keys) {
    if (args_.factor != 1) {
#pragma unroll
      for (int i = 0; i < kKeys / 2; ++i) scores[i] *= args_.factor;
    }
    if constexpr (kMasked) {
      if (keys.reads_mask) add_biases(scores, keys.first);
    }
    if (keys.first + kKeys > limits_[0]) {
      const int first = keys.first + own_column();
#pragma unroll
      for (int i = 0; i < kKeys / 2; ++i) {
        const float score = scores[i];
        scores[i] = column_of(i) < limits_[half_of(i)] - first ? score : -math::infinity<float>();
      }
    }

    float peaks[2] = {peaks_[0], peaks_[1]};
#pragma unroll
    for (int i = 0; i < kKeys / 2; ++i) peaks[half_of(i)] = fmaxf(peaks[half_of(i)], scores[i]);
    float offsets[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float peak = fmaxf(peaks[half], __shfl_xor_sync(~0U, peaks[half], 1));
      peak = fmaxf(peak, __shfl_xor_sync(~0U, peak, 2));
      peaks[half] = peak == -math::infinity<float>() ? 0 : peak;
      factors_[half] = math::quick_exp2((peaks_[half] - peaks[half]) * args_.exponent);
      peaks_[half] = peak;
      totals_[half] *= factors_[half];
      offsets[half] = peaks[half] * args_.exponent;
    }
    // One multiply-add for each score will do until an offset's rounding would show.
    if (fmaxf(fabsf(offsets[0]), fabsf(offsets[1])) > 1024) {
#pragma unroll
      for (int i = 0; i < kKeys / 2; ++i) scores[i] -= peaks[half_of(i)];
      offsets[0] = offsets[1] = 0;
    }
#pragma unroll
    for (int i = 0; i < kKeys / 2; ++i) {
      scores[i] = math::quick_exp2(fmaf(scores[i], args_.exponent, -offsets[half_of(i)]));
      totals_[half_of(i)] += scores[i];
    }
  }

  // Sixteen columns of weights are laid out as the first operand of the next product.
  static __device__ __forceinline__ void pack(const Scores& scores, Weights& weights) {
#pragma unroll
    for (int step = 0; step < kKeys / 16; ++step) {
      const auto pair = [&](int i) {
        return Format::pack(scores[8 * step + i], scores[8 * step + i + 1]);
      };
      weights[step] = {pair(0), pair(2), pair(4), pair(6)};
    }
  }

  template <int kCount>
  __device__ __forceinline__ void rescale(float (&sums)[kCount]) const {
#pragma unroll
    for (int i = 0; i < kCount; ++i) sums[i] *= factors_[half_of(i)];
  }

  // With splits, the rows go to the workspace or, if there is none, to `nearby`.
  template <int kValueSize, int kCount>
  __device__ __forceinline__ void finish(const float (&sums)[kCount],
                                         float* nearby = nullptr) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float total = totals_[half] + __shfl_xor_sync(~0U, totals_[half], 1);
      total += __shfl_xor_sync(~0U, total, 2);
      const QueryRow at = task_.row(args_, row_ + 8 * half);
      const bool exists = task_.has(args_, row_ + 8 * half);
      if (args_.splits == 1) {
        store_row<kValueSize>(
            sums, half, total == 0 ? args_.rules.blind : __frcp_rn(total),
            exists ? args_.out.row<uint16_t>(task_.batch, at.head, at.query) : nullptr);
      } else if (exists) {
        float* const partial =
            nearby != nullptr && args_.partials == nullptr
                ? nearby + (row_ + 8 * half) * (kValueSize + 2)
                : partial_of<float>(args_, task_.batch, at.head, at.query, task_.split);
#pragma unroll
        for (int i = 0; i < kCount; ++i) {
          const int column = column_of(i) + own_column();
          if (half_of(i) == half && column < kValueSize) partial[column] = sums[i];
        }
        if (own_column() == 0) {
          partial[kValueSize] = peaks_[half];
          partial[kValueSize + 1] = total;
        }
      }
    }
  }

 private:
  static constexpr bool kMasked = !math::is_same<Mask, NoMask>;

  static constexpr __device__ int half_of(int i) { return i / 2 % 2; }
  static constexpr __device__ int column_of(int i) { return i / 4 * 8 + i % 2; }
  static __device__ int own_column() { return threadIdx.x % 4 * 2; }

  __device__ __forceinline__ void add_biases(Scores& scores, int first_key) const {
    const int first = first_key + own_column();
    const float replacing = sizeof(Mask) == 1 ? -math::infinity<float>() : args_.rules.replacing;
    const auto add = [&](int i, Mask element) {
      scores[i] = math::biased(scores[i], math::mask_bias<float>(element), replacing);
    };
    const uint64_t addresses =
        reinterpret_cast<uint64_t>(masks_[0]) | reinterpret_cast<uint64_t>(masks_[1]);
    if (args_.mask.column_stride == 1 && first_key + kKeys <= args_.keys &&
        addresses % (2 * sizeof(Mask)) == 0) {
#pragma unroll
      for (int i = 0; i < kKeys / 2; i += 2) {
        const Vector<Mask, 2> pair = load_vector<2>(masks_[half_of(i)] + first + column_of(i));
        add(i, pair[0]);
        add(i + 1, pair[1]);
      }
      return;
    }
#pragma unroll
    for (int i = 0; i < kKeys / 2; ++i) {
      add(i,
          masks_[half_of(i)][min(first + column_of(i), args_.keys - 1) * args_.mask.column_stride]);
    }
  }

  // The four threads trade their pairs of four runs, so that each has one run to store whole.
  template <int kValueSize, int kCount>
  static __device__ __forceinline__ void store_row(const float (&sums)[kCount], int half,
                                                   float share, uint16_t* out) {
#pragma unroll
    for (int first = 0; first < kValueSize; first += 32) {
      Vector<unsigned, 4> pairs;
#pragma unroll
      for (int run = 0; run < 4; ++run) {
        const int i = first / 2 + 4 * run + 2 * half;
        pairs[run] = Format::pack(sums[i] * share, sums[i + 1] * share);
      }
#pragma unroll
      for (int trade = 0; trade < 4; ++trade) {
        const int bit = 1 + trade / 2;
        const int low = trade % 2 * (3 - bit);
        const bool upper = (threadIdx.x & bit) != 0;
        const unsigned got = __shfl_xor_sync(~0U, upper ? pairs[low] : pairs[low + bit], bit);
        pairs[low] = upper ? got : pairs[low];
        pairs[low + bit] = upper ? pairs[low + bit] : got;
      }
      const int column = first + 4 * own_column();
      if (out == nullptr || column >= kValueSize) continue;
      if constexpr (kValueSize % 8 == 0) {
        store_vector(reinterpret_cast<unsigned*>(out + column), pairs);
      } else {
#pragma unroll
        for (int i = 0; i < 8; ++i) {
          if (column + i < kValueSize) out[column + i] = pairs[i / 2] >> i % 2 * 16;
        }
      }
    }
  }

  const AttentionArgs& args_;
  const Task& task_;
  int row_;
  int limits_[2];
  const Mask* masks_[2];
  float peaks_[2] = {-math::infinity<float>(), -math::infinity<float>()};
  float totals_[2] = {};
  float factors_[2];
};

}  // namespace at::inline sconce::native::cuda
