#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/common/Geometry.h>
#include <ATen/native/elementwise/Elementwise.h>
#include <ATen/native/tensor/PadProblem.h>
#include <ATen/native/tensor/Sizes.h>

namespace at::inline sconce::native {
namespace {

using math::PadMode;

// The list runs from the last dimension back, in pairs.
int64_t padded_dim(const Tensor& self, size_t entry) {
  return self.dim() - 1 - static_cast<int64_t>(entry / 2);
}

DimVector padded_sizes(const Tensor& self, IntArrayRef pad) {
  TORCH_CHECK(pad.size() % 2 == 0 && pad.size() / 2 <= self.sizes().size(), "padding ", pad,
              " must be pairs, at most one for each dimension of ", self.sizes());
  DimVector sizes(self.sizes());
  for (size_t i = 0; i < pad.size(); ++i) {
    int64_t& size = sizes[padded_dim(self, i)];
    size = checked_sum(size, pad[i]);
  }
  return sizes;
}

// Applies the negative padding, and leaves the rest in `pad`.
Tensor cropped(const Tensor& self, DimVector& pad) {
  Tensor kept = self;
  for (size_t i = 0; i < pad.size(); ++i) {
    if (pad[i] >= 0) continue;
    const int64_t dim = padded_dim(self, i);
    TORCH_CHECK(pad[i] >= -kept.sizes()[dim], "a padding of ", pad[i],
                " crops more than is left of dimension ", dim, " of sizes ", self.sizes());
    kept = native::narrow(kept, dim, i % 2 == 0 ? -pad[i] : 0, kept.sizes()[dim] + pad[i]);
    pad[i] = 0;
  }
  return kept;
}

// Nothing if the input runs across the result's rows, or has too many axes.
std::optional<math::PadShape> shape_of(PadMode mode, const Tensor& input, IntArrayRef pad,
                                       const Tensor& result) {
  Geometry layout(result.sizes(), 1);
  layout.set_strides(0, result.sizes(), result.strides());
  math::PadShape shape{};
  for (const int64_t dim : layout.memory_order()) {
    const auto entry = static_cast<size_t>(2 * (input.dim() - 1 - dim));
    const math::PadAxis axis{result.sizes()[dim], input.sizes()[dim],
                             entry < pad.size() ? pad[entry] : 0, input.strides()[dim]};
    const auto is_plain = [](const math::PadAxis& of) {
      return of.before == 0 && of.output == of.input;
    };
    if (axis.input == 1 && axis.output == 1) continue;
    if (shape.rank == 0 && axis.input > 1 && axis.stride != 1) return std::nullopt;
    if (shape.rank > 0) {
      // These two modes move whole slices in their order, so a slice may count as its elements.
      const bool merges = is_plain(axis) || mode == PadMode::Constant || mode == PadMode::Circular;
      math::PadAxis& inner = shape.axes[shape.rank - 1];
      if (merges && is_plain(inner) && axis.stride == inner.input * inner.stride) {
        inner = {axis.output * inner.input, axis.input * inner.input, axis.before * inner.input,
                 inner.stride};
        continue;
      }
    }
    if (shape.rank == math::kMaxPadAxes) return std::nullopt;
    shape.axes[shape.rank++] = axis;
  }
  if (shape.rank == 0) shape.axes[shape.rank++] = {1, 1, 0, 1};
  return shape;
}

std::array<std::byte, 16> repeated_bytes(const Scalar& value, ScalarType dtype) {
  std::array<std::byte, 16> bytes{};
  const Tensor host =
      allocate(static_cast<int64_t>(bytes.size() / elementSize(dtype)), dtype, kCPU);
  convert(value, dtype, in_place(host));
  std::copy_n(static_cast<const std::byte*>(raw_data(host)), bytes.size(), bytes.begin());
  return bytes;
}

Tensor padded_from_itself(PadMode mode, const Tensor& self, IntArrayRef pad, MemoryFormat format) {
  Tensor result = allocate(padded_sizes(self, pad), self.scalar_type(), self.device(), format);
  if (result.numel() == 0) return result;
  Tensor input = self;
  std::optional<math::PadShape> shape = shape_of(mode, input, pad, result);
  if (!shape) {
    input = self.clone(format);
    shape = shape_of(mode, input, pad, result);
  }
  TORCH_INTERNAL_ASSERT(shape, "a dense input has no shape to pad");
  execute(self.device(),
          PadProblem{mode, *shape, raw_data(input), raw_data(result), self.element_size(), {}});
  return result;
}

void check_spatial_padding(const Tensor& self, IntArrayRef pad, size_t dims) {
  TORCH_CHECK(pad.size() == 2 * dims, "expected ", 2 * dims, " widths of padding, not ", pad);
  TORCH_CHECK(self.sizes().size() == dims + 1 || self.sizes().size() == dims + 2, "padding ", pad,
              " needs ", dims + 1, " or ", dims + 2, " dimensions, but the sizes are ",
              self.sizes());
}

Tensor padded_from_edges(PadMode mode, const Tensor& self, IntArrayRef pad, size_t dims) {
  check_spatial_padding(self, pad, dims);
  TORCH_CHECK_NOT_IMPLEMENTED(self.scalar_type() != kBool, "not implemented for ", kBool);
  const size_t batch_dims = self.sizes().size() - dims - 1;
  TORCH_CHECK(std::ranges::count(self.sizes().slice(batch_dims), 0) == 0,
              "only a batch may be empty, but the sizes are ", self.sizes());
  for (size_t i = 0; i < pad.size() && mode == PadMode::Reflect; ++i) {
    TORCH_CHECK(pad[i] < self.sizes()[padded_dim(self, i)], "padding ", pad,
                " must be less than the sizes that it reflects, of ", self.sizes());
  }
  const DimVector sizes = padded_sizes(self, pad);
  const IntArrayRef spatial = IntArrayRef(sizes).slice(batch_dims + 1);
  TORCH_CHECK(std::ranges::min(spatial) >= 0 && std::ranges::max(spatial) > 0, "padding ", pad,
              " leaves nothing of sizes ", self.sizes());
  return padded_from_itself(mode, self, pad, self.suggest_memory_format());
}

}  // namespace

Tensor constant_pad_nd(const Tensor& self, IntArrayRef pad, const Scalar& value) {
  const DimVector sizes = padded_sizes(self, pad);
  DimVector added(pad);
  const Tensor kept = cropped(self, added);
  if (std::ranges::all_of(added, [](int64_t width) { return width == 0; })) return kept.clone();

  const ScalarType dtype = self.scalar_type();
  Tensor result = allocate(sizes, dtype, self.device(), self.suggest_memory_format());
  const bool suits_kernel = kept.numel() > 0 && !self.is_privateuseone();
  if (const auto shape =
          suits_kernel ? shape_of(PadMode::Constant, kept, added, result) : std::nullopt) {
    value.check_fits(dtype);
    execute(self.device(), PadProblem{PadMode::Constant, *shape, raw_data(kept), raw_data(result),
                                      self.element_size(), repeated_bytes(value, dtype)});
    return result;
  }
  result.fill_(value);
  int64_t offset = 0;
  for (size_t i = 0; i < added.size(); i += 2)
    offset += added[i] * result.strides()[padded_dim(self, i)];
  make_view(result, kept.sizes(), result.strides(), offset).copy_(kept);
  return result;
}

Tensor _pad_circular(const Tensor& self, IntArrayRef pad) {
  check_spatial_padding(self, pad, std::min<size_t>(pad.size() / 2, 3));
  DimVector added(pad);
  const Tensor kept = cropped(self, added);
  for (size_t i = 0; i < added.size(); ++i) {
    TORCH_CHECK(added[i] <= kept.sizes()[padded_dim(self, i)], "padding ", pad,
                " wraps around sizes ", self.sizes(), " more than once");
  }
  return padded_from_itself(PadMode::Circular, kept, added, MemoryFormat::Contiguous);
}

Tensor reflection_pad1d(const Tensor& self, IntArrayRef padding) {
  return padded_from_edges(PadMode::Reflect, self, padding, 1);
}

Tensor reflection_pad2d(const Tensor& self, IntArrayRef padding) {
  return padded_from_edges(PadMode::Reflect, self, padding, 2);
}

Tensor reflection_pad3d(const Tensor& self, IntArrayRef padding) {
  return padded_from_edges(PadMode::Reflect, self, padding, 3);
}

Tensor replication_pad1d(const Tensor& self, IntArrayRef padding) {
  return padded_from_edges(PadMode::Replicate, self, padding, 1);
}

Tensor replication_pad2d(const Tensor& self, IntArrayRef padding) {
  return padded_from_edges(PadMode::Replicate, self, padding, 2);
}

Tensor replication_pad3d(const Tensor& self, IntArrayRef padding) {
  return padded_from_edges(PadMode::Replicate, self, padding, 3);
}

Tensor pad(const Tensor& self, IntArrayRef pad, std::string_view mode,
           std::optional<double> value) {
  if (mode == "constant") return native::constant_pad_nd(self, pad, value.value_or(0));
  TORCH_CHECK(value.value_or(0) == 0, "only constant padding takes a value, not ", mode);
  const size_t dims = pad.size() / 2;
  TORCH_CHECK_NOT_IMPLEMENTED(dims >= 1 && dims <= 3, "the mode ", mode,
                              " pads 1 to 3 dimensions, but the padding is ", pad);
  if (mode == "circular") return at::_pad_circular(self, pad);
  if (mode == "reflect") {
    if (dims == 1) return at::reflection_pad1d(self, pad);
    return dims == 2 ? at::reflection_pad2d(self, pad) : at::reflection_pad3d(self, pad);
  }
  TORCH_CHECK_NOT_IMPLEMENTED(
      mode == "replicate", "the mode must be constant, reflect, replicate or circular, not ", mode);
  if (dims == 1) return at::replication_pad1d(self, pad);
  return dims == 2 ? at::replication_pad2d(self, pad) : at::replication_pad3d(self, pad);
}

}  // namespace at::inline sconce::native
