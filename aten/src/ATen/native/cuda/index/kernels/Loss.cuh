#pragma once

#include <ATen/native/cuda/common/kernels/Collective.cuh>
#include <ATen/native/cuda/index/kernels/BadRows.cuh>
#include <ATen/native/cuda/index/kernels/LossArgs.h>

namespace at::inline sconce::native::cuda {

/// A bad label counts as an ignored one.
template <class T, class Sum, LossStep kStep>
__global__ __launch_bounds__(kLossThreads) void nll_loss(const c10::cuda::LaunchContext context,
                                                         const __grid_constant__ LossArgs args) {
  context.begin();
  const math::NllInputs& in = args.inputs;
  T* const out = static_cast<T*>(args.out);
  math::NllTerm sum{};
  if constexpr (kStep == LossStep::Finish) {
    for (int i = threadIdx.x; i < args.partial_count; i += kLossThreads) {
      sum = math::NllTerm::merge(sum, args.partials[i]);
    }
  } else {
    bool found = false;
    for (int64_t i = int64_t{blockIdx.x} * kLossThreads + threadIdx.x; i < in.count;
         i += int64_t{gridDim.x} * kLossThreads) {
      int64_t label = in.target[i];
      if (in.is_bad(label)) {
        found = true;
        label = in.ignore_index;
      }
      const math::NllTerm term = math::nll_term<T, Sum>(in, i, label);
      sum = math::NllTerm::merge(sum, term);
      if constexpr (kStep == LossStep::EachLabel) out[i] = static_cast<Sum>(term.loss);
    }
    fail_with_rows<int64_t>(
        context, found, in.rows(), [&](int64_t i) { return in.is_bad(in.target[i]); },
        [&](auto* record, int64_t bad) {
          context.report(record, {}, c10::cuda::FailureKind::Index, in.target[bad], in.classes, bad,
                         0);
        });
  }
  if constexpr (kStep != LossStep::EachLabel) {
    sum = merge_along_x<math::NllTerm>(sum);
    if (threadIdx.x != 0) return;
    if (gridDim.x == 1) {
      *out = static_cast<Sum>(sum.result(args.mean));
    } else {
      args.partials[blockIdx.x] = sum;
    }
  }
}

}  // namespace at::inline sconce::native::cuda
