#pragma once

#include <ATen/ATen.h>
#if SCONCE_WITH_CUDA
#include <ATen/cuda/CUDAGraph.h>
#endif

#include <vector>

#include "Preprocess.h"
#include "ResNet.h"

namespace classify {

/// Runs a model on batches of up to one size. On a GPU each batch is one replay of a graph.
class Batcher {
 public:
  Batcher(const ResNet& model, int64_t capacity, const at::TensorOptions& options)
      : model_(model),
        images_(at::empty({capacity, 3, kInputSide, kInputSide}, options,
                          at::MemoryFormat::ChannelsLast)
                    .zero_()) {
#if SCONCE_WITH_CUDA
    if (!images_.is_cuda()) return;
    model_(images_);  // Plans are timed outside a capture only.
    graph_.capture([&] { logits_ = model_(images_); });
#endif
  }

  /// Float logits on the CPU.
  at::Tensor operator()(const at::Tensor& images) {
    const int64_t count = images.size(0);
    const at::Tensor used = images_.narrow(0, 0, count);
    used.copy_(images);
    if (!images_.is_cuda()) return model_(used).to(at::kFloat);
#if SCONCE_WITH_CUDA
    graph_.replay();
#endif
    return logits_.narrow(0, 0, count).cpu().to(at::kFloat);
  }

 private:
  const ResNet& model_;
  at::Tensor images_, logits_;
#if SCONCE_WITH_CUDA
  at::cuda::CUDAGraph graph_;
#endif
};

}  // namespace classify
