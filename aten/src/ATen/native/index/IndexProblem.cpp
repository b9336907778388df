#include <ATen/native/index/IndexProblem.h>

#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Backend.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <numeric>
#include <tuple>

namespace at::inline sconce::native {
namespace {

// Where several elements share the offset, any of them will do: they hold the same index.
DimVector coordinates_of(int64_t offset, IntArrayRef strides) {
  DimVector order(strides.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int64_t dim) { return strides[dim]; });
  DimVector coordinates(strides.size());
  for (const int64_t dim : order) {
    if (strides[dim] == 0) break;
    coordinates[dim] = offset / strides[dim];
    offset %= strides[dim];
  }
  return coordinates;
}

[[maybe_unused]] math::BatchRows rows_of(const IndexProblem& problem, IntArrayRef order) {
  const auto has_rows = [](const IndexOperand& index) { return index.tensor->dim() != 0; };
  math::BatchRows rows;
  for (const int64_t dim : order) {
    const bool picks = problem.picks_along(dim);
    if (std::cmp_equal(dim, problem.row_dim) && std::ranges::any_of(problem.indices, has_rows)) {
      rows.count = problem.loop.size(dim);
      rows.step = picks ? rows.positions : 0;
    }
    if (picks) rows.positions *= problem.loop.size(dim);
  }
  return rows;
}

// Restates the problem in the signed integer of the same width.
void move_as_integers(IndexProblem& problem) {
  using enum IndexAction;
  if (problem.action != Gather && problem.action != Assign && problem.action != Check)
    c10::detail::refuse_dtype(problem.dtype);
  c10::detail::visit_any_dtype(problem.dtype, [&]<class T>() {
    using Integer = std::tuple_element_t<std::countr_zero(sizeof(T)),
                                         std::tuple<int8_t, int16_t, int32_t, int64_t>>;
    problem.factor = std::bit_cast<Integer>(problem.factor.to<T>());
    problem.dtype = CppTypeToScalarType<Integer>::value;
  });
}

std::string describe_value(IndexUnit unit, int64_t value, int64_t limit, int64_t dim) {
  switch (unit) {
    case IndexUnit::Dimension:
      return fmt::format("index {} is out of range for dimension {} of size {}", value, dim, limit);
    case IndexUnit::Rows:
      return fmt::format("index {} is out of range for {} rows", value, limit);
    case IndexUnit::Classes:
      return fmt::format("class {} is out of range for {} classes", value, limit);
    case IndexUnit::Elements:
      return fmt::format("index {} is out of range for {} elements", value, limit);
    case IndexUnit::Selected:
      return fmt::format("the mask selects {} elements, but the source has {}", value, limit - 1);
    case IndexUnit::Repeats:
      return fmt::format("cannot repeat {} times", value);
    case IndexUnit::Surplus:
      return fmt::format("the sum of the repeats differs from output_size by {}", value);
  }
  TORCH_INTERNAL_ASSERT(false, "no such unit");
}

}  // namespace

IndexProblem elementwise_index_problem(IndexAction action, const Tensor& self, int64_t dim,
                                       const Tensor& index, const Tensor* direct) {
  check_index_dtype(index);
  const int64_t rank = std::max<int64_t>(index.dim(), 1);
  const auto covers_index = [&](const Tensor& tensor, int64_t except) {
    if (std::max<int64_t>(tensor.dim(), 1) != rank) return false;
    for (int64_t i = 0; i < rank; ++i) {
      if (i != except && size_or_one(index, i) > size_or_one(tensor, i)) return false;
    }
    return true;
  };
  TORCH_CHECK(covers_index(self, dim), "indices of sizes ", index.sizes(),
              " need the rank of the tensor, ", self.sizes(),
              ", and may exceed its sizes only in dimension ", dim);
  TORCH_CHECK(direct == nullptr || covers_index(*direct, -1), "indices of sizes ", index.sizes(),
              " need the rank of the source, ", direct->sizes(), ", and may not exceed its sizes");

  IndexProblem problem{.action = action,
                       .dtype = self.scalar_type(),
                       .loop = Geometry(index.sizes(), 3),
                       .indexed = raw_data(self),
                       .direct = direct != nullptr ? raw_data(*direct) : nullptr};
  problem.indices.push_back({&index, dim, size_or_one(self, dim), stride_or_zero(self, dim)});
  for (int64_t i = 0; i < index.dim(); ++i) {
    problem.loop.stride(i, IndexProblem::kDirect) = direct ? stride_or_zero(*direct, i) : 0;
    problem.loop.stride(i, IndexProblem::kIndexed) = i == dim ? 0 : stride_or_zero(self, i);
    problem.loop.stride(i, IndexProblem::kFirstIndex) = index.strides()[i];
  }
  return problem;
}

void run_index_loop(Device device, IndexProblem& problem, IntArrayRef order) {
  if (c10::detail::is_storage_only(problem.dtype)) move_as_integers(problem);
  Geometry& loop = problem.loop;
  if (std::ranges::count(loop.sizes(), 0) != 0) return;
  DimVector row_major;
  for (size_t dim = loop.rank(); order.empty() && dim != 0; --dim) row_major.push_back(dim - 1);
  if (order.empty()) order = row_major;
#ifndef SCONCE_UNCHECKED
  problem.rows = rows_of(problem, order);
#endif
  loop.simplify(order);
  TORCH_CHECK(loop.rank() <= kMaxIndexDims && problem.indices.size() <= kMaxIndexTensors,
              "cannot index over ", loop.rank(), " separate dimensions with ",
              problem.indices.size(), " index tensors; the limits are ", kMaxIndexDims, " and ",
              kMaxIndexTensors);
  if (problem.target != nullptr) {
    problem.withheld = begin_write(*problem.target, c10::detail::CanFail::Yes);
  }
  execute(device, problem);
}

void check_range(const Tensor& values, int64_t limit, IndexUnit unit,
                 bool negative_counts_from_end) {
  IndexProblem problem{.action = IndexAction::Check,
                       .dtype = values.scalar_type(),
                       .loop = Geometry(values.sizes(), 3),
                       .negative_counts_from_end = negative_counts_from_end,
                       .unit = unit};
  problem.indices.push_back({&values, 0, limit, 0});
  problem.loop.set_strides(IndexProblem::kFirstIndex, values.sizes(), values.strides());
  run_index_loop(values.device(), problem);
}

Geometry part_of_loop(const Geometry& loop, const std::function<bool(size_t)>& is_kept) {
  DimVector sizes(loop.sizes());
  for (size_t dim = 0; dim < loop.rank(); ++dim) {
    if (!is_kept(dim)) sizes[dim] = 1;
  }
  Geometry part(sizes, loop.operands());
  for (size_t dim = 0; dim < loop.rank(); ++dim) {
    for (size_t operand = 0; operand < loop.operands(); ++operand) {
      part.stride(dim, operand) = loop.stride(dim, operand);
    }
  }
  DimVector order(loop.rank());
  std::iota(order.begin(), order.end(), 0);
  part.simplify(order);
  return part;
}

IndexProblem check_of(const IndexProblem& problem) {
  IndexProblem check = problem;
  check.action = IndexAction::Check;
  check.loop = part_of_loop(problem.loop, [&](size_t dim) { return problem.picks_along(dim); });
  check.direct = nullptr;
  check.withheld = nullptr;
  return check;
}

int64_t largest_pick(const IndexProblem& problem) {
  int64_t offset = 0;
  for (size_t dim = 0; dim < problem.loop.rank(); ++dim) {
    offset += (problem.loop.size(dim) - 1) * problem.loop.stride(dim, IndexProblem::kIndexed);
  }
  for (const IndexOperand& index : problem.indices) offset += (index.limit - 1) * index.step;
  return offset;
}

void append_index_notes(DimVector& notes, IndexUnit unit, int64_t dim, const Tensor& indices) {
  const size_t rank = indices.dim();
  notes.resize_for_overwrite(notes.size() + 3 + rank);
  int64_t* const own = notes.end() - 3 - rank;
  own[0] = static_cast<int64_t>(unit);
  own[1] = dim;
  own[2] = static_cast<int64_t>(rank);
  for (size_t i = 0; i < rank; ++i) own[3 + i] = indices.sizes()[i] == 1 ? 0 : indices.strides()[i];
}

std::string describe_bad_index(IntArrayRef values, IntArrayRef notes) {
  for (int64_t skipped = 0; skipped < values[3]; ++skipped) notes = notes.slice(3 + notes[2]);
  const auto unit = static_cast<IndexUnit>(notes[0]);
  const IntArrayRef strides = notes.slice(3, notes[2]);

  std::string text = describe_value(unit, values[0], values[1], notes[1]);
  if (!strides.empty()) {
    text += fmt::format(" (element [{}] of the {})",
                        fmt::join(coordinates_of(values[2], strides), ", "),
                        unit == IndexUnit::Classes   ? "labels"
                        : unit == IndexUnit::Repeats ? "repeats"
                                                     : "indices");
  }
  return text;
}

void throw_bad_index(std::string message, const math::BatchRows& rows,
                     const std::function<bool(int64_t)>& is_bad) {
  std::vector<bool> is_bad_row(rows.count, rows.step == 0);
  for (int64_t position = 0; rows.step != 0 && position < rows.positions; ++position) {
    if (is_bad(position)) is_bad_row[position / rows.step % rows.count] = true;
  }
  std::vector<int64_t> bad_rows;
  for (int64_t row = 0; row < rows.count; ++row) {
    if (is_bad_row[row]) bad_rows.push_back(row);
  }
  throw IndexError(Error(SCONCE_HERE, std::move(message)), std::move(bad_rows));
}

void check_index_dtype(const Tensor& index) {
  TORCH_CHECK(index.scalar_type() == kLong || index.scalar_type() == kInt,
              "indices must be Long or Int, not ", index.scalar_type());
}

void check_long_indices(const Tensor& index) {
  TORCH_CHECK(index.scalar_type() == kLong, "indices must be Long, not ", index.scalar_type());
}

Device check_indexed_write(const Tensor& self, const Tensor& index, const Tensor* source) {
  const Device device = common_device({&self, &index, source});
  check_no_internal_overlap(self);
  check_no_overlap(self, index);
  if (source != nullptr) {
    TORCH_CHECK(source->scalar_type() == self.scalar_type(), "cannot write a ",
                source->scalar_type(), " source into a ", self.scalar_type(), " tensor");
    check_no_overlap(self, *source);
  }
  return device;
}

}  // namespace at::inline sconce::native
