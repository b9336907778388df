#include <ATen/native/cuda/elementwise/ElementwisePolicy.h>

#include <ATen/ceil_div.h>
#include <ATen/native/cuda/common/Alignment.h>

#include <bit>

namespace at::inline sconce::native::cuda {
namespace {

// Below this along either side, most of a tile would be empty and the L1 cache does better.
constexpr int64_t kMinTiledSize = 16;
// Shorter rows have too many ends, which a ragged tile does an element at a time.
constexpr int64_t kMinRaggedTiledSize = 256;
constexpr size_t kMinTileArea = 4096;
constexpr size_t kMaxSharedBytes = size_t{40} << 10;
// Leaves room for the indices that a last block computes and does not use.
constexpr int64_t kNarrowLimit = INT32_MAX - (1 << 16);
// Sizes decide which dimensions merge, so the general kernel has some to spare.
constexpr size_t kGeneralRank = 5;

class Planner {
 public:
  explicit Planner(const Traversal& traversal)
      : traversal_(traversal), geometry_(traversal.geometry), operands_(traversal.operands) {
    size_t widest = 1;
    for (const ElementwiseOperand& operand : operands_) {
      if (operand.source == Source::Memory) widest = std::max(widest, elementSize(operand.dtype));
    }
    full_width_ = kVectorBytes >> std::countr_zero(widest);
  }

  void plan(ElementwiseLaunch& launch) const {
    ElementwiseVariant& variant = launch.variant;
    variant.operands = static_cast<uint8_t>(operands_.size());
    variant.rank = static_cast<uint8_t>(geometry_.rank());
    variant.wide_index = needs_wide_index();
    const size_t across = dimension_to_tile();
    across != 0 ? plan_tiled(launch, across) : plan_linear(launch);
  }

  void plan_general(ElementwiseLaunch& launch) const {
    ElementwiseVariant& variant = launch.variant;
    variant.operands = static_cast<uint8_t>(operands_.size());
    variant.rank = static_cast<uint8_t>(std::max(geometry_.rank(), kGeneralRank));
    variant.wide_index = needs_wide_index();
    for (size_t i = 0; i < operands_.size(); ++i)
      variant.set_slot(
          i, {operands_[i].dtype, in_memory(i) ? Access::Strided : access(i, false), false});
    launch.blocks =
        ceil_div<int64_t>(traversal_.numel, kElementwiseThreads * variant.vectors_per_thread());
    begin_args(launch, 0, traversal_.numel);
    for (size_t dim = 0; dim < variant.rank; ++dim) {
      // A spare dimension's coordinate is 0, so any strides will do.
      const bool is_spare = dim >= geometry_.rank();
      add_dimension(launch, is_spare ? 0 : dim, is_spare ? 1 : geometry_.size(dim));
    }
  }

 private:
  bool in_memory(size_t i) const { return operands_[i].source == Source::Memory; }
  uint64_t first_element(size_t i) const {
    return operands_[i].word >> std::countr_zero(bytes_of(i));
  }

  size_t bytes_of(size_t i) const { return elementSize(operands_[i].dtype); }

  // The widest vector that is aligned at the start of each of the operand's runs along `dim`.
  uint64_t alignment(size_t i, size_t dim) const {
    uint64_t bits = first_element(i);
    for (size_t other = 0; other < geometry_.rank(); ++other) {
      if (other != dim) bits |= geometry_.stride(other, i);
    }
    return common_alignment(bits);
  }

  // The widest vector that fits whole rows and suits every output.
  uint64_t row_width() const {
    uint64_t width = std::min<uint64_t>(common_alignment(geometry_.size(0)), full_width_);
    for (size_t i = 0; i < traversal_.outputs; ++i) {
      width = geometry_.stride(0, i) == 1 ? std::min(width, alignment(i, 0)) : 1;
    }
    return width;
  }

  bool needs_wide_index() const {
    bool wide = traversal_.numel > kNarrowLimit;
    for (size_t i = 0; i < operands_.size(); ++i) {
      int64_t reach = 0;
      for (size_t dim = 0; dim < geometry_.rank(); ++dim) {
        reach += (geometry_.size(dim) - 1) * std::abs(geometry_.stride(dim, i));
      }
      wide |= reach > kNarrowLimit;
    }
    return wide;
  }

  bool runs_along(size_t i, size_t dim) const {
    return in_memory(i) && geometry_.stride(dim, i) == 1 && std::abs(geometry_.stride(0, i)) > 1;
  }

  size_t dimension_to_tile() const {
    if (geometry_.size(0) < kMinTiledSize) return 0;
    for (size_t dim = 1; dim < geometry_.rank(); ++dim) {
      for (size_t i = traversal_.outputs; i < operands_.size(); ++i) {
        if (geometry_.size(dim) >= kMinTiledSize && runs_along(i, dim)) return dim;
      }
    }
    return 0;
  }

  Access access(size_t i, bool aligned) const {
    if (!in_memory(i))
      return operands_[i].source == Source::Number ? Access::Number : Access::Position;
    const int64_t stride = geometry_.stride(0, i);
    if (stride == 1) return aligned ? Access::Aligned : Access::Shifted;
    return stride == 0 ? Access::Splat : Access::Strided;
  }

  void plan_linear(ElementwiseLaunch& launch) const {
    ElementwiseVariant& variant = launch.variant;
    uint64_t width = row_width();
    uint64_t head = 0;
    // Rows that would halve the vector twice are better crossed. Outputs share one layout.
    const bool flat = geometry_.rank() == 1;
    if (geometry_.is_linear(0) && (flat || 2 * width < full_width_)) {
      width = full_width_;
      head = std::min<uint64_t>(-first_element(0) & (width - 1), traversal_.numel);
      variant.ragged = !flat;
    }
    for (size_t i = 0; i < operands_.size(); ++i) {
      const bool linear = operands_[i].source != Source::Number && geometry_.is_linear(i);
      const bool aligned =
          linear ? i < traversal_.outputs || ((first_element(i) + head) & (width - 1)) == 0
                 : !variant.ragged && alignment(i, 0) >= width;
      variant.set_slot(i, {operands_[i].dtype, access(i, aligned), linear});
    }
    variant.width = static_cast<uint8_t>(width);
    const uint64_t per_block = width * kElementwiseThreads * variant.vectors_per_thread();
    launch.blocks =
        static_cast<int64_t>((traversal_.numel + per_block - 1) >> std::countr_zero(per_block));
    begin_args(launch, static_cast<int64_t>(head), traversal_.numel);
    for (size_t dim = 0; dim < geometry_.rank(); ++dim) {
      // The last dimension is never divided by, which spares a flat kernel the host's division.
      add_dimension(launch, dim, dim + 1 < geometry_.rank() ? geometry_.size(dim) : 1);
    }
  }

  // Whether the operand's rows start as far from a whole vector as the output's do.
  bool in_step_with_output(size_t i) const {
    uint64_t difference = first_element(i) - first_element(0);
    for (size_t dim = 1; dim < geometry_.rank(); ++dim) {
      difference |= geometry_.stride(dim, i) - geometry_.stride(dim, 0);
    }
    return difference % full_width_ == 0;
  }

  // An edge is 64 elements long, or 128 if that makes it span a cache line or a whole dimension.
  void choose_tile(ElementwiseVariant& variant, size_t across) const {
    size_t staged_bytes = 0;
    size_t narrowest_staged = kVectorBytes;
    for (size_t i = 0; i < operands_.size(); ++i) {
      if (!is_transposed(variant.slot(i).access())) continue;
      staged_bytes += bytes_of(i);
      narrowest_staged = std::min(narrowest_staged, bytes_of(i));
    }
    const auto spanned = [&](size_t dim) { return ceil_div(geometry_.size(dim), 64) == 2; };
    const bool long0 = bytes_of(0) == 1 || spanned(0) || (variant.ragged && variant.width >= 8);
    const bool long1 = narrowest_staged == 1 || spanned(across);
    // Four vectors a thread, if their bytes fit in 16 KiB.
    const size_t area =
        std::max(kMinTileArea, std::min<size_t>(4 * kElementwiseThreads * variant.width,
                                                std::bit_floor(16384 / staged_bytes)));
    const size_t edge0 = long0 ? 128 : std::min<size_t>(64, area / (long1 ? 128 : 64));
    variant.tile[0] = static_cast<uint8_t>(edge0);
    variant.tile[1] = static_cast<uint8_t>(std::min<size_t>(long1 ? 128 : 64, area / edge0));
  }

  void plan_tiled(ElementwiseLaunch& launch, size_t across) const {
    ElementwiseVariant& variant = launch.variant;
    variant.ragged = 2 * row_width() < full_width_ && geometry_.stride(0, 0) == 1 &&
                     geometry_.size(0) >= kMinRaggedTiledSize;
    variant.width = static_cast<uint8_t>(variant.ragged ? full_width_ : row_width());
    size_t shared_bytes = 0;
    for (size_t i = 0; i < operands_.size(); ++i) {
      Access chosen =
          access(i, variant.ragged ? in_step_with_output(i) : alignment(i, 0) >= variant.width);
      if (i >= traversal_.outputs && runs_along(i, across) &&
          shared_bytes + bytes_of(i) * kMinTileArea <= kMaxSharedBytes) {
        const bool aligned = alignment(i, across) * bytes_of(i) >= kVectorBytes;
        chosen = aligned ? Access::Transposed : Access::TransposedShifted;
        shared_bytes += bytes_of(i) * kMinTileArea;
      }
      variant.set_slot(i, {operands_[i].dtype, chosen, false});
    }
    choose_tile(variant, across);
    begin_args(launch, geometry_.size(0), geometry_.size(across));
    launch.blocks = 1;
    for (size_t position = 0; position < geometry_.rank(); ++position) {
      const size_t dim = position == 1 ? across : position == across ? 1 : position;
      const int overlap = position == 0 ? variant.tile_overlap() : 0;
      const int64_t count = ceil_div(geometry_.size(dim) + overlap,
                                     position < 2 ? variant.tile[position] - overlap : 1);
      add_dimension(launch, dim, count);
      launch.blocks *= count;
    }
  }

  void begin_args(ElementwiseLaunch& launch, int64_t first_extent, int64_t second_extent) const {
    launch.args.push_back(first_extent);
    launch.args.push_back(second_extent);
    for (const ElementwiseOperand& operand : operands_) launch.args.push_back(operand.word);
  }

  void add_dimension(ElementwiseLaunch& launch, size_t dim, int64_t size) const {
    const auto words = std::bit_cast<std::array<uint64_t, 2>>(Divider::by(size));
    launch.args.append(words.begin(), words.end());
    for (size_t i = 0; i < operands_.size(); ++i) launch.args.push_back(geometry_.stride(dim, i));
  }

  const Traversal& traversal_;
  const Geometry& geometry_;
  ArrayRef<ElementwiseOperand> operands_;
  uint64_t full_width_;
};

}  // namespace

void ElementwiseVariant::set_slot(size_t i, Slot described) {
  if (i < kDescribedOperands) {
    slots[i] = described;
    return;
  }
  TORCH_CHECK(described.access() == Access::Number && described.dtype() == kLong,
              "a kernel has at most ", kDescribedOperands, " inputs and outputs");
}

int ElementwiseVariant::vectors_per_thread() const {
  size_t widest_input = 1;
  for (size_t i = 1; i < operands; ++i) {
    const bool loaded = slot(i).access() > Access::Position && slot(i).access() != Access::Splat;
    if (loaded) widest_input = std::max(widest_input, elementSize(slot(i).dtype()));
  }
  // Two 16-byte loads of it in flight, or as many bytes in narrower ones.
  return std::clamp(static_cast<int>(2 * kVectorBytes >> std::countr_zero(widest_input * width)), 2,
                    width == 1 ? 8 : 4);
}

ElementwiseLaunch plan_elementwise(const Traversal& traversal) {
  TORCH_CHECK(traversal.operands.size() <= kMaxElementwiseOperands, "a kernel has at most ",
              kMaxElementwiseOperands, " inputs, scalars and outputs, not ",
              traversal.operands.size());
  ElementwiseLaunch launch;
  Planner(traversal).plan(launch);
  return launch;
}

ElementwiseLaunch plan_general_elementwise(const Traversal& traversal) {
  ElementwiseLaunch launch;
  Planner(traversal).plan_general(launch);
  return launch;
}

}  // namespace at::inline sconce::native::cuda
