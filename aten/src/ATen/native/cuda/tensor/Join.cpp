#include <ATen/native/tensor/Join.h>

#include <ATen/native/cuda/common/CurrentDevice.h>
#include <ATen/native/cuda/common/Sizing.h>
#include <ATen/native/cuda/common/StoredType.h>
#include <ATen/native/cuda/tensor/Join.h>
#include <ATen/native/cuda/tensor/kernels/JoinArgs.h>
#include <c10/core/internal/Rehearsal.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/PinnedAllocator.h>
#include <c10/cuda/detail/CUDAFailureHooks.h>

#include <cstring>
#include <numeric>

namespace at::inline sconce::native::cuda {
namespace {

// A copy of this much hides its own launch, and the elementwise kernels keep to wide accesses
// where this one cannot: across misaligned rows, casts and transposes.
constexpr int64_t kBytesWorthALaunch = int64_t{8} << 20;

// A source with its dimensions merged, in the units of a JoinSource.
struct MergedSource {
  struct Axis {
    uint32_t size, from_stride, to_stride;
  };

  JoinSource whole;
  uint32_t row;
  ScalarType dtype;
  uint8_t rank;
  bool is_better_alone;
  std::array<Axis, kMaxJoinAxes> axes;
};

bool copied_without_a_wait(const JoinProblem& problem, const JoinedPart& part) {
  using at::cuda::jit::Patience;
  const at::cuda::jit::PatienceGuard guard(at::cuda::jit::may_stand_in() ? Patience::StartCompiling
                                                                         : Patience::Wait);
  try {
    problem.copy_alone(part);
    return true;
  } catch (const c10::detail::StillCompiling&) {
    return false;
  }
}

// False for a part that is too large, or has too many dimensions. `order` lists the dimensions,
// fastest first.
bool merge_source(const JoinProblem& problem, const JoinedPart& part, IntArrayRef order,
                  MergedSource& merged) {
  const Tensor& source = *part.source;
  const bool converts = source.scalar_type() != problem.result.scalar_type();
  const int64_t unit = converts ? 1 : source.element_size();
  const int64_t count = source.numel() * unit;
  if (count > INT32_MAX) return false;
  char* const to =
      static_cast<char*>(raw_data(problem.result)) + part.offset * problem.result.element_size();
  merged = {{raw_data(source), to, static_cast<uint32_t>(count), 0},
            static_cast<uint32_t>(unit),
            source.scalar_type(),
            0,
            false,
            {}};
  int64_t from_next = unit;
  int64_t to_next = unit;
  int64_t reach = 0;
  int64_t offsets = 0;
  for (const int64_t dim : order) {
    const int64_t size = source.sizes()[dim];
    if (size == 1) continue;
    const int64_t from_stride = source.strides()[dim] * unit;
    const int64_t to_stride = problem.strides[dim] * unit;
    reach += (size - 1) * std::max(from_stride, to_stride);
    if (reach > INT32_MAX) return false;
    if (from_stride == from_next && to_stride == to_next) {
      (merged.rank == 0 ? merged.row : merged.axes[merged.rank - 1].size) *=
          static_cast<uint32_t>(size);
    } else {
      if (merged.rank == kMaxJoinAxes) return false;
      merged.axes[merged.rank++] = {static_cast<uint32_t>(size), static_cast<uint32_t>(from_stride),
                                    static_cast<uint32_t>(to_stride)};
      offsets |= from_stride | to_stride;
    }
    from_next = size * from_stride;
    to_next = size * to_stride;
  }
  merged.is_better_alone =
      static_cast<int64_t>(source.nbytes()) >= kBytesWorthALaunch &&
      (converts || common_alignment(merged.whole.from, to, offsets | merged.row) != kVectorBytes);
  return true;
}

size_t piece_bytes(int axes) { return sizeof(JoinSource) + axes * sizeof(JoinAxis); }
static_assert(sizeof(JoinPiece<0>) == sizeof(JoinSource));
static_assert(sizeof(JoinPiece<kMaxJoinAxes>) ==
              sizeof(JoinSource) + kMaxJoinAxes * sizeof(JoinAxis));

// Lays out a JoinPiece<axes> for each source, and returns how many blocks they need.
int64_t write_pieces(ArrayRef<MergedSource> sources, int axes, int64_t per_block, std::byte* out) {
  const auto write = [&](const auto& part) {
    std::memcpy(out, &part, sizeof(part));
    out += sizeof(part);
  };
  int64_t blocks = 0;
  for (const MergedSource& source : sources) {
    JoinSource whole = source.whole;
    whole.first_block = static_cast<uint32_t>(blocks);
    blocks += sizing::groups_of(whole.count, per_block);
    write(whole);
    uint32_t below = source.row;
    for (int i = 0; i < axes; ++i) {
      const MergedSource::Axis& axis = source.axes[i];
      write(JoinAxis{Divider::by(below), axis.from_stride, axis.to_stride});
      below = std::max(axis.size, 1U);
    }
  }
  return blocks;
}

// The sources have one dtype.
void launch_join(ArrayRef<MergedSource> sources, ScalarType result_type) {
  const CurrentDevice device;
  int64_t total = 0;
  uint8_t rank = 0;
  for (const MergedSource& source : sources) {
    total += source.whole.count;
    rank = std::max(rank, source.rank);
  }
  const bool converts = sources[0].dtype != result_type;
  struct JoinPlan {
    JoinVariant variant;
    size_t bytes;
  };
  const auto [plan, kernel] = device.choose([&](const Card& card) {
    const uint8_t axes = card.general || converts || rank > 1 ? kMaxJoinAxes : rank;
    const size_t bytes = sources.size() * piece_bytes(axes);
    const bool holds_many = card.general || (bytes > kFewPiecesBytes && bytes <= kManyPiecesBytes);
    return JoinPlan{
        {converts ? sources[0].dtype : kByte, converts ? result_type : kByte, axes, holds_many},
        bytes};
  });
  const size_t bytes = plan.bytes;
  const bool needs_table = bytes > kManyPiecesBytes;
  // Enough blocks to fill the device, and then up to four vectors for each thread.
  const int64_t per_block =
      std::clamp<int64_t>(sizing::power_at_most(total / (8 * device.card.multiprocessors)), 2048,
                          4 * kVectorBytes * kJoinThreads);

  alignas(JoinSource) std::byte held[kManyPiecesBytes]{};
  const DataPtr staged =
      needs_table ? c10::cuda::PinnedAllocator::get()->allocate(bytes) : DataPtr();
  const DataPtr table = needs_table ? CurrentDevice::workspace(1, bytes) : DataPtr();
  const int64_t blocks = write_pieces(sources, plan.variant.axes, per_block,
                                      needs_table ? static_cast<std::byte*>(staged.get()) : held);
  if (needs_table) {
    const c10::cuda::CUDAStream stream = c10::cuda::getCurrentCUDAStream();
    c10::cuda::detail::check_work_on(stream);
    C10_CUDA_DRIVER_CHECK(c10::cuda::driver().cuMemcpyHtoDAsync(
        reinterpret_cast<CUdeviceptr>(table.get()), staged.get(), bytes, stream));
    c10::cuda::PinnedAllocator::record_use(staged.get(), stream);
  }
  JoinArgs args{table.get(), static_cast<int>(sources.size()), static_cast<uint32_t>(per_block)};
  void* parameters[] = {nullptr, &args, held};
  c10::cuda::launch_with_parameters(
      *kernel,
      {.grid = sizing::dim3_of(blocks), .block = {kJoinThreads}, .dependent = !needs_table},
      parameters, 0);
}

}  // namespace

KernelSource kernel_source(const JoinVariant& variant) {
  const bool converts = variant.from != variant.to;
  return at::cuda::jit::instantiate(
      "tensor/kernels/Join.cuh", "join",
      {converts ? stored_name(variant.from) : "void",
       converts ? c10::detail::cpp_name(variant.to) : "void", str(int{variant.axes}),
       str(variant.holds_many ? kManyPiecesBytes : kFewPiecesBytes)});
}

void run(const JoinProblem& problem) {
  DimVector order(problem.strides.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t dim) { return problem.strides[dim]; });
  SmallVector<MergedSource, 8> sources;
  sources.resize_for_overwrite(problem.parts.size());
  MergedSource* end = sources.begin();
  for (const JoinedPart& part : problem.parts) {
    if (!merge_source(problem, part, order, *end)) {
      problem.copy_alone(part);
    } else if (!end->is_better_alone || !copied_without_a_wait(problem, part)) {
      ++end;
    }
  }
  for (MergedSource* first = sources.begin(); first != end;) {
    const ScalarType dtype = first->dtype;
    MergedSource* const others = std::partition(
        first, end, [&](const MergedSource& source) { return source.dtype == dtype; });
    launch_join({std::exchange(first, others), others}, problem.result.scalar_type());
  }
}

}  // namespace at::inline sconce::native::cuda
