#include <ATen/native/conv/ConvGeometry.h>

#include <climits>

namespace at::inline sconce::native {
namespace {

// a * b + c
int64_t checked(int64_t a, int64_t b, int64_t c) {
  int64_t result = 0;
  TORCH_CHECK(!__builtin_mul_overflow(a, b, &result) && !__builtin_add_overflow(result, c, &result),
              "the convolution's sizes overflow");
  return result;
}

MemoryFormat format_for(const Tensor& input, const Tensor& weight) {
  if (input.dim() == 3) return MemoryFormat::Contiguous;
  const MemoryFormat format = input.suggest_memory_format();
  return format != MemoryFormat::Contiguous ? format : weight.suggest_memory_format();
}

}  // namespace

int64_t spatial_argument(const char* name, IntArrayRef list, int64_t dim, int64_t dims,
                         int64_t least) {
  TORCH_CHECK(list.size() == 1 || static_cast<int64_t>(list.size()) == dims, name,
              " needs one value or ", dims, ", but is ", list);
  const int64_t value = list[list.size() == 1 ? 0 : dim];
  TORCH_CHECK(value >= least && value <= INT_MAX, name, " must be between ", least, " and ",
              INT_MAX, ", but is ", list);
  return value;
}

ConvGeometry::ConvGeometry(const Tensor& input, const Tensor& weight,
                           const ConvArguments& arguments) {
  const IntArrayRef sizes = input.sizes();
  const IntArrayRef filter = weight.sizes();
  const int64_t dims = weight.dim() - 2;
  const int64_t groups = arguments.groups;
  const bool transposed = arguments.transposed;
  TORCH_CHECK(dims >= 1 && dims <= 3, "the weight needs 3 to 5 dimensions, but has sizes ", filter);
  TORCH_CHECK(sizes.size() == filter.size(), "a weight of sizes ", filter, " needs an input of ",
              filter.size(), " dimensions, but got ", sizes);
  TORCH_CHECK(groups > 0 && filter[0] >= groups && filter[0] % groups == 0,
              "cannot divide a weight of sizes ", filter, " into ", groups, " groups");
  const int64_t channels = transposed ? filter[0] : filter[1] * groups;
  TORCH_CHECK(sizes[1] == channels, "with groups=", groups, ", a weight of sizes ", filter,
              " needs ", channels, " input channels, but the input has sizes ", sizes);

  format = format_for(input, weight);
  shape = {.batch = sizes[0],
           .groups = groups,
           .in_channels = filter[1],
           .out_channels = filter[0] / groups,
           .channels_last = format != MemoryFormat::Contiguous};
  result_sizes.resize(sizes.size());
  result_sizes[0] = sizes[0];
  // As in PyTorch, an input without channels gives a result without channels.
  result_sizes[1] = transposed ? filter[1] * groups : (channels == 0 ? 0 : filter[0]);

  ConvAxis* const axes[] = {&shape.depth, &shape.height, &shape.width};
  for (int64_t dim = 0; dim < dims; ++dim) {
    ConvAxis& axis = *axes[3 - dims + dim];
    const int64_t size = sizes[2 + dim];
    axis.filter = filter[2 + dim];
    axis.stride = spatial_argument("stride", arguments.stride, dim, dims, 1);
    axis.padding = spatial_argument("padding", arguments.padding, dim, dims, 0);
    axis.dilation = spatial_argument("dilation", arguments.dilation, dim, dims, 1);
    TORCH_CHECK(axis.filter > 0, "the weight's filter is empty: ", filter);
    TORCH_CHECK(size > 0 || sizes[0] == 0 || channels == 0,
                "only the batch or the channels may be empty, but the input has sizes ", sizes);
    const int64_t reach = checked(axis.dilation, axis.filter - 1, 1 - 2 * axis.padding);
    if (transposed) {
      const int64_t extra =
          spatial_argument("output_padding", arguments.output_padding, dim, dims, 0);
      TORCH_CHECK(extra < axis.stride || extra < axis.dilation, "output_padding ",
                  arguments.output_padding, " must be smaller than the stride ", arguments.stride,
                  " or the dilation ", arguments.dilation);
      axis.out = size;
      axis.in = checked(size - 1, axis.stride, checked(1, reach, extra));
      TORCH_CHECK(axis.in >= 0, "padding ", arguments.padding,
                  " is more than the whole result for an input of sizes ", sizes,
                  " and a weight of sizes ", filter);
    } else {
      TORCH_CHECK(size >= reach, "a weight of sizes ", filter, " with dilation ",
                  arguments.dilation, " does not fit an input of sizes ", sizes, " with padding ",
                  arguments.padding);
      axis.in = size;
      axis.out = checked(-1, reach, size) / axis.stride + 1;
    }
    result_sizes[2 + dim] = transposed ? axis.in : axis.out;
  }
}

}  // namespace at::inline sconce::native
