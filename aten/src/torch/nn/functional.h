#pragma once

#include <torch/nn/options.h>

namespace torch::nn::inline sconce::functional {

inline Tensor cosine_similarity(const Tensor& x1, const Tensor& x2,
                                const CosineSimilarityFuncOptions& options = {},
                                CallSite site = std::source_location::current()) {
  return at::cosine_similarity(x1, x2, options.dim(), options.eps(), site);
}

TORCH_API Tensor interpolate(const Tensor& input, const InterpolateFuncOptions& options = {},
                             CallSite site = std::source_location::current());

inline Tensor normalize(const Tensor& input, NormalizeFuncOptions options = {},
                        CallSite site = std::source_location::current()) {
  const Tensor norms = at::norm(input, options.p(), IntArrayRef(options.dim()), true, site)
                           .clamp_min(options.eps(), site);
  return options.out() ? at::div_out(*options.out(), input, norms, site)
                       : at::div(input, norms, site);
}

inline Tensor pad(const Tensor& input, const PadFuncOptions& options,
                  CallSite site = std::source_location::current()) {
  return at::pad(input, options.pad(), enumtype::name_of(options.mode()), options.value(), site);
}

inline Tensor softmax(const Tensor& input, const SoftmaxFuncOptions& options,
                      CallSite site = std::source_location::current()) {
  return at::softmax(input, options.dim(), options.dtype(), site);
}

}  // namespace torch::nn::inline sconce::functional
