#include <ATen/native/cuda/index/Index.h>

#include <ATen/ceil_div.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/cuda/common/Alignment.h>
#include <ATen/native/cuda/common/CurrentDevice.h>
#include <ATen/native/cuda/index/SortedScatter.h>
#include <ATen/native/cuda/index/kernels/IndexArgs.h>
#include <c10/cuda/internal/launch/CUDALaunch.h>

#include <fmt/format.h>

#include <bit>
#include <cstring>

namespace at::inline sconce::native::cuda {
namespace {

/// Sizes decide which dimensions merge, so the general kernel has some to spare.
constexpr size_t kGeneralIndexRank = 6;

bool only_moves(IndexAction action) {
  switch (action) {
    case IndexAction::Gather:
    case IndexAction::Assign:
    case IndexAction::Check:
      return true;
    case IndexAction::Add:
    case IndexAction::Multiply:
    case IndexAction::Maximum:
    case IndexAction::Minimum:
      return false;
  }
  TORCH_INTERNAL_ASSERT(false, "no such action");
}

// Where whole rows move, the most bytes that every access is aligned for.
uint64_t access_bytes(const IndexProblem& problem) {
  const uint64_t element = elementSize(problem.dtype);
  const Geometry& loop = problem.loop;
  const bool adds_floats =
      problem.action == IndexAction::Add && problem.dtype == kFloat && problem.direct != nullptr;
  if (!only_moves(problem.action) && !adds_floats) return element;
  for (size_t operand = 0; operand < loop.operands(); ++operand) {
    if (loop.stride(0, operand) != (operand < IndexProblem::kFirstIndex ? 1 : 0)) return element;
  }
  uint64_t counts = loop.size(0);
  for (size_t dim = 1; dim < loop.rank(); ++dim) {
    counts |= loop.stride(dim, IndexProblem::kIndexed) | loop.stride(dim, IndexProblem::kDirect);
  }
  for (const IndexOperand& index : problem.indices) counts |= index.step;
  const uint64_t bytes = common_alignment(counts * element, problem.indexed, problem.direct);
  return adds_floats && bytes < kVectorBytes ? element : bytes;
}

bool fits_small_args(const IndexVariant& variant) {
  return variant.rank <= SmallIndexArgs::kMaxDims && variant.index_count == 1;
}

// With more indices, a launch of their own costs less than a look from every block.
bool checks_itself(const IndexProblem& problem) { return problem.rows.positions <= kIndexThreads; }

template <class Args>
void launch(const IndexProblem& problem, const IndexVariant& variant,
            const at::cuda::jit::Kernel& kernel) {
  // Lengths along a row shrink by the number of elements in one access.
  const int shift = std::countr_zero(variant.bytes) - std::countr_zero(elementSize(problem.dtype));
  Args args{};
  args.count = 1;
  args.indexed = problem.indexed;
  args.direct = problem.direct;
  args.rows = problem.rows;
  args.checks_first = problem.withheld != nullptr && checks_itself(problem);
  if (problem.action != IndexAction::Gather) {
    c10::detail::visit_dtype(problem.dtype, [&]<class T>() {
      const T factor = problem.factor.to<T>();
      std::memcpy(&args.factor, &factor, sizeof(T));
    });
  }
  const Geometry& loop = problem.loop;
  for (size_t dim = 0; dim < loop.rank(); ++dim) {
    const int64_t size = loop.size(dim) >> (dim == 0 ? shift : 0);
    args.count *= size;
    if (dim + 1 < variant.rank) args.sizes[dim] = Divider::by(size);
    args.indexed_strides[dim] = loop.stride(dim, IndexProblem::kIndexed) >> (dim == 0 ? 0 : shift);
    args.direct_strides[dim] = loop.stride(dim, IndexProblem::kDirect) >> (dim == 0 ? 0 : shift);
  }
  for (size_t dim = loop.rank(); dim + 1 < variant.rank; ++dim) args.sizes[dim] = Divider::by(1);

  DimVector notes;
  for (size_t k = 0; k < variant.index_count; ++k) {
    const IndexOperand& index = problem.indices[k];
    args.indices[k] = {raw_data(*index.tensor), index.limit, index.step >> shift, {}};
    for (size_t dim = 0; dim < loop.rank(); ++dim) {
      args.indices[k].strides[dim] = loop.stride(dim, IndexProblem::kFirstIndex + k);
    }
#ifndef SCONCE_UNCHECKED
    append_index_notes(notes, problem.unit, index.dim, *index.tensor);
#endif
  }

  constexpr int64_t kPerBlock = kIndexThreads * kIndexItemsPerThread;
  const int64_t blocks = ceil_div(args.count, kPerBlock);
  TORCH_CHECK(blocks <= INT32_MAX, "cannot index ", args.count, " elements at once");
  c10::cuda::launch(kernel,
                    {.grid = {static_cast<unsigned>(blocks)},
                     .block = {kIndexThreads},
                     .dependent = true,
                     .failure_text = {describe_bad_index, notes, problem.rows.count},
                     .withheld = problem.withheld},
                    args);
}

}  // namespace

IndexVariant choose_variant(const IndexProblem& problem, bool general) {
  int64_t count = 1;
  for (const int64_t size : problem.loop.sizes()) count *= size;
  uint16_t int32_indices = 0;
  for (size_t k = 0; k < problem.indices.size(); ++k) {
    if (problem.indices[k].tensor->scalar_type() == kInt) int32_indices |= 1U << k;
  }
  return {
      .int32_indices = int32_indices,
      .action = problem.action,
      .dtype = only_moves(problem.action) ? ScalarType::Undefined : problem.dtype,
      .bytes = static_cast<uint8_t>(general ? elementSize(problem.dtype) : access_bytes(problem)),
      .rank = static_cast<uint8_t>(std::max(problem.loop.rank(), general ? kGeneralIndexRank : 0)),
      .index_count = static_cast<uint8_t>(problem.indices.size()),
      .wide = count > INT32_MAX,
      .has_direct = problem.direct != nullptr,
      .wraps = problem.negative_counts_from_end};
}

// A write with many indices has them checked first.
std::vector<IndexVariant> companions(const IndexVariant& general) {
  if (general.action == IndexAction::Gather) return {};
  IndexVariant check = general;
  check.action = IndexAction::Check;
  check.dtype = ScalarType::Undefined;
  check.has_direct = false;
  return {check};
}

at::cuda::jit::KernelSource kernel_source(const IndexVariant& variant) {
  constexpr const char* kSteps[] = {"Gather",  "Assign",  "Add",  "Multiply",
                                    "Maximum", "Minimum", "Check"};
  const bool moves = only_moves(variant.action);
  const std::string element = variant.bytes == kVectorBytes ? (moves ? "uint4" : "float4")
                              : !moves                      ? c10::detail::cpp_name(variant.dtype)
                                       : fmt::format("uint{}_t", variant.bytes * 8);
  const std::string shape = fmt::format(
      "at::native::cuda::IndexShape{{at::native::cuda::IndexStep::{}, {}, {}, {}, {}, {}, {}}}",
      kSteps[static_cast<int>(variant.action)], variant.rank, variant.index_count,
      variant.int32_indices, variant.wide, variant.has_direct, variant.wraps);
  auto source =
      at::cuda::jit::instantiate("index/kernels/Index.cuh", "index_loop",
                                 {element,
                                  fits_small_args(variant) ? "at::native::cuda::SmallIndexArgs"
                                                           : "at::native::cuda::LargeIndexArgs",
                                  shape});
  source.can_assert = true;
  return source;
}

void run(const IndexProblem& problem) {
  if (needs_sorted_scatter(problem)) return run_sorted_scatter(problem);
  // A bad index reads the first element, which an empty tensor lacks.
  if (problem.action == IndexAction::Gather && problem.indexed == nullptr)
    return run(check_of(problem));
  if (problem.withheld != nullptr && !checks_itself(problem)) run(check_of(problem));
  struct IndexPlan {
    IndexVariant variant;
  };
  const auto [plan, kernel] = CurrentDevice().choose(
      [&](const Card& card) { return IndexPlan{choose_variant(problem, card.general)}; });
  if (fits_small_args(plan.variant)) return launch<SmallIndexArgs>(problem, plan.variant, *kernel);
  launch<LargeIndexArgs>(problem, plan.variant, *kernel);
}

}  // namespace at::inline sconce::native::cuda
