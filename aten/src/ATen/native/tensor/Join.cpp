// Ops that put several tensors together.
#include <ATen/native/tensor/Join.h>

#include <ATen/NativeFunctions.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/tensor/Sizes.h>
#include <c10/core/DeviceGuard.h>

namespace at::inline sconce::native {
namespace {

// PyTorch lets a tensor of sizes [0] join tensors of any sizes.
bool is_placeholder(const Tensor& tensor) { return tensor.dim() == 1 && tensor.numel() == 0; }

void join(const JoinProblem& problem) {
#if SCONCE_WITH_CUDA
  if (problem.result.is_cuda() && problem.parts.size() > 1) {
    const DeviceGuard guard(problem.result.device());
    return cuda::run(problem);
  }
  if (is_rehearsed(problem.result.device()) && problem.parts.size() > 1)
    return rehearse([&] { cuda::run(problem); });
#endif
  for (const JoinedPart& part : problem.parts) problem.copy_alone(part);
}

}  // namespace

Tensor cat(TensorList tensors, int64_t dim) {
  TORCH_CHECK_VALUE(!tensors.empty(), "there are no tensors to join");
  ScalarType dtype = tensors[0].scalar_type();
  MemoryFormat format = tensors[0].suggest_memory_format();
  for (const Tensor& tensor : tensors) {
    TORCH_CHECK(tensor.dim() > 0, "tensor ", &tensor - tensors.begin(),
                " has no dimension to join along");
    common_device({&tensors[0], &tensor});
    dtype = promoteTypes(dtype, tensor.scalar_type());
    if (tensor.suggest_memory_format() != format) format = MemoryFormat::Contiguous;
  }
  const Tensor* model = std::find_if_not(tensors.begin(), tensors.end(), is_placeholder);
  if (model == tensors.end()) return allocate(0, dtype, tensors[0].device());

  dim = maybe_wrap_dim(dim, model->dim());
  DimVector sizes(model->sizes());
  int64_t total = 0;
  for (const Tensor& tensor : tensors) {
    if (is_placeholder(tensor)) continue;
    if (tensor.dim() == model->dim()) sizes[dim] = tensor.sizes()[dim];
    TORCH_CHECK(tensor.sizes() == IntArrayRef(sizes), "sizes ", model->sizes(), " and ",
                tensor.sizes(), " (tensor ", &tensor - tensors.begin(),
                ") cannot be joined along dimension ", dim);
    total = checked_sum(total, sizes[dim]);
  }
  sizes[dim] = total;
  Tensor result = allocate(sizes, dtype, model->device(), format);
  SmallVector<JoinedPart, 8> parts;
  parts.reserve(tensors.size());
  int64_t offset = 0;
  for (const Tensor& tensor : tensors) {
    if (tensor.numel() == 0) continue;
    parts.push_back({&tensor, offset});
    offset += tensor.sizes()[dim] * result.strides()[dim];
  }
  join({result, result.strides(), parts});
  return result;
}

Tensor stack(TensorList tensors, int64_t dim) {
  TORCH_CHECK(!tensors.empty(), "there are no tensors to stack");
  const Tensor& first = tensors[0];
  dim = maybe_wrap_dim(dim, first.dim() + 1);
  std::vector<Tensor> layers;
  for (const Tensor& tensor : tensors) {
    TORCH_CHECK(tensor.sizes() == first.sizes(), "tensor ", layers.size(), " has sizes ",
                tensor.sizes(), ", but the first has ", first.sizes());
    // Joining along an existing dimension, and splitting it after, keeps channels last.
    layers.push_back(dim < first.dim() ? tensor : native::unsqueeze(tensor, dim));
  }
  DimVector sizes(first.sizes());
  sizes.insert(sizes.begin() + dim, static_cast<int64_t>(tensors.size()));
  return native::view(native::cat(layers, dim), sizes);
}

Tensor concat(TensorList tensors, int64_t dim) { return native::cat(tensors, dim); }
Tensor concatenate(TensorList tensors, int64_t dim) { return native::cat(tensors, dim); }

Tensor block_diag(TensorList tensors) {
  if (tensors.empty()) return allocate({1, 0}, kFloat, kCPU);
  const std::vector<Tensor> blocks = native::atleast_2d(tensors);
  ScalarType dtype = blocks[0].scalar_type();
  int64_t rows = 0;
  int64_t columns = 0;
  for (const Tensor& block : blocks) {
    TORCH_CHECK(block.dim() == 2, "sizes ", block.sizes(), " are not those of a matrix");
    common_device({&blocks.front(), &block});
    dtype = promoteTypes(dtype, block.scalar_type());
    rows = checked_sum(rows, block.size(0));
    columns = checked_sum(columns, block.size(1));
  }
  Tensor result = allocate({rows, columns}, dtype, blocks[0].device()).zero_();
  std::vector<JoinedPart> parts;
  int64_t corner = 0;
  for (const Tensor& block : blocks) {
    if (block.numel() > 0) parts.push_back({&block, corner});
    corner += block.size(0) * columns + block.size(1);
  }
  join({result, result.strides(), parts});
  return result;
}

Tensor cartesian_prod(TensorList tensors) {
  for (const Tensor& tensor : tensors)
    TORCH_CHECK(tensor.dim() == 1, "sizes ", tensor.sizes(), " are not those of a vector");
  if (tensors.size() == 1) return tensors[0];
  return native::flatten(native::stack(native::meshgrid(tensors), -1), 0, -2);
}

Tensor pad_sequence(TensorList sequences, bool batch_first, double padding_value,
                    std::string_view padding_side) {
  TORCH_CHECK(!sequences.empty(), "there are no sequences to pad");
  TORCH_CHECK(padding_side == "left" || padding_side == "right",
              "the side must be left or right, not ", padding_side);
  const Tensor& first = sequences[0];
  int64_t longest = 0;
  for (const Tensor& sequence : sequences) {
    TORCH_CHECK(sequence.dim() > 0, "sequence ", &sequence - sequences.begin(),
                " has no dimensions");
    longest = std::max(longest, sequence.sizes()[0]);
  }
  const int64_t batch_dim = batch_first ? 0 : 1;
  DimVector sizes(first.sizes());
  sizes[0] = longest;
  sizes.insert(sizes.begin() + batch_dim, std::ssize(sequences));
  Tensor result = first.new_full(sizes, padding_value);

  const Tensor one = native::select(result, batch_dim, 0);
  DimVector wanted(first.sizes());
  std::vector<Tensor> sources(sequences.size());
  std::vector<JoinedPart> parts;
  parts.reserve(sequences.size());
  for (int64_t i = 0; i < std::ssize(sequences); ++i) {
    wanted[0] = sequences[i].sizes()[0];
    sources[i] = native::broadcast_to(sequences[i].to(first.device()), wanted);
    if (sources[i].numel() == 0) continue;
    const int64_t start = padding_side == "left" ? longest - wanted[0] : 0;
    parts.push_back({&sources[i], i * result.strides()[batch_dim] + start * one.strides()[0]});
  }
  join({result, one.strides(), parts});
  return result;
}

}  // namespace at::inline sconce::native
