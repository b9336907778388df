// Feeds a functor's loop in blocks. An operand that is not already consecutive and of the loop's
// type passes through a buffer that stays in the first-level cache.
#include <ATen/Parallel.h>
#include <ATen/native/cpu/common/Convert.h>
#include <ATen/native/cpu/common/Elements.h>
#include <ATen/native/cpu/elementwise/FunctorLoops.h>

#include <algorithm>

namespace at::inline sconce::native::cpu {
namespace {

constexpr int64_t kBlock = 1024;
// Rows this long are walked in place; shorter ones are gathered, several to a block.
constexpr int64_t kLongRow = 128;
// A transposed operand is walked in strips this wide, whose lines and pages stay cached.
constexpr int64_t kStrip = 256;
constexpr int64_t kGrain = 16384;

// The extra line keeps neighbouring buffers from sharing cache sets.
struct alignas(64) Buffer {
  std::byte bytes[kBlock * sizeof(int64_t) + 64];
};

// Widening inside the loop lets the arithmetic overlap the waits for memory.
const FunctorLoop& loop_for(const ElementwiseProblem& problem) {
  const auto& [computation, traversal, withheld] = problem;
  const FunctorLoop& wide = functor_loop(computation.functor, computation.compute);
  if (computation.result != kBFloat16 || computation.compute != kFloat) return wide;
  for (size_t i = 1; i < traversal.operands.size(); ++i) {
    if (wide.inputs[i - 1] == kFloat && traversal.operands[i].dtype != kBFloat16) return wide;
  }
  const FunctorLoop& narrow = functor_loop(computation.functor, kBFloat16);
  return narrow.sweep != nullptr ? narrow : wide;
}

class BlockRunner {
 public:
  BlockRunner(const ElementwiseProblem& problem, const FunctorLoop& loop)
      : computation_(problem.computation),
        operands_(problem.traversal.operands),
        geometry_(problem.traversal.geometry),
        loop_(loop) {}

  void run(int64_t begin, int64_t end) {
    const void* inputs[kMaxFunctorInputs] = {};
    for (size_t i = 1; i < operands_.size(); ++i) {
      if (operands_[i].source != Source::Number) continue;
      const size_t itemsize = elementSize(loop_.inputs[i - 1]);
      copy_strided(&buffers_[i], 1, cast_input(i, &operands_[i].word, 1, &scratch_), 0,
                   std::min(kBlock, end - begin), itemsize);
      inputs[i - 1] = &buffers_[i];
    }
    const int64_t row = geometry_.size(0);
    if (row <= kStrip || !has_transposed_operand()) return sweep(begin, end, inputs);
    for (int64_t column = 0; column < row; column += kStrip) {
      for (int64_t start = begin / row * row; start < end; start += row) {
        sweep(std::max(begin, start + column),
              std::min({end, start + column + kStrip, start + row}), inputs);
      }
    }
  }

 private:
  bool has_transposed_operand() const {
    for (size_t i = 0; geometry_.rank() > 1 && i < operands_.size(); ++i) {
      if (geometry_.stride(1, i) == 1 && geometry_.stride(0, i) > 1) return true;
    }
    return false;
  }

  void sweep(int64_t begin, int64_t end, const void** inputs) {
    const int64_t row = geometry_.size(0);
    const bool by_rows = geometry_.rank() > 1 && row >= kLongRow;
    for (first_ = begin; first_ < end; first_ += count_) {
      count_ = std::min(kBlock, end - first_);
      if (by_rows) count_ = std::min(count_, row - first_ % row);
      locate(by_rows || geometry_.rank() == 1);
      for (size_t i = 1; i < operands_.size(); ++i) {
        if (operands_[i].source != Source::Number) inputs[i - 1] = fetch(i);
      }
      if (computation_.checked) check_divisors(inputs[1]);
      produce(inputs);
    }
  }

  void locate(bool within_row) {
    within_row_ = within_row;
    coordinates_.resize(geometry_.rank());
    int64_t rest = first_;
    for (size_t dim = 0; dim + 1 < geometry_.rank(); ++dim) {
      coordinates_[dim] = rest % geometry_.size(dim);
      rest /= geometry_.size(dim);
    }
    coordinates_.back() = rest;
  }

  int64_t offset(size_t operand, IntArrayRef coordinates) const {
    int64_t sum = 0;
    for (size_t dim = 0; dim < coordinates.size(); ++dim) {
      sum += coordinates[dim] * geometry_.stride(dim, operand);
    }
    return sum;
  }

  std::byte* address(size_t operand, int64_t offset) const {
    const ElementwiseOperand& found = operands_[operand];
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<std::byte*>(found.word + offset * elementSize(found.dtype));
  }

  // Null unless the block's elements follow each other in the operand's memory.
  std::byte* consecutive(size_t operand) const {
    const bool is = within_row_ ? geometry_.stride(0, operand) == 1 : geometry_.is_linear(operand);
    return is && operands_[operand].source == Source::Memory
               ? address(operand, offset(operand, coordinates_))
               : nullptr;
  }

  // Calls visit(elements before it, offset, length) for each row's share of the block.
  template <class Visit>
  void for_each_run(size_t operand, const Visit& visit) const {
    DimVector at = coordinates_;
    for (int64_t done = 0; done < count_;) {
      const int64_t length = std::min(count_ - done, geometry_.size(0) - at[0]);
      visit(done, offset(operand, at), length);
      done += length;
      at[0] = 0;
      for (size_t dim = 1; dim < at.size() && ++at[dim] == geometry_.size(dim); ++dim) at[dim] = 0;
    }
  }

  const void* fetch(size_t operand) {
    if (const void* data = consecutive(operand))
      return cast_input(operand, data, count_, &buffers_[operand]);
    const ElementwiseOperand& input = operands_[operand];
    const size_t itemsize = elementSize(input.dtype);
    const int64_t stride = geometry_.stride(0, operand);
    const bool is_final = input.dtype == loop_.inputs[operand - 1] && !is_rounded(operand);
    std::byte* gathered = is_final ? buffers_[operand].bytes : scratch_.bytes;
    for_each_run(operand, [&](int64_t done, int64_t start, int64_t length) {
      if (input.source == Source::Memory) {
        return copy_strided(gathered + done * itemsize, 1, address(operand, start), stride, length,
                            itemsize);
      }
      auto* positions = reinterpret_cast<int64_t*>(gathered) + done;
      for (int64_t i = 0; i < length; ++i) positions[i] = start + i * stride;
    });
    return cast_input(operand, gathered, count_, &buffers_[operand]);
  }

  bool is_rounded(size_t operand) const { return (computation_.rounded >> (operand - 1) & 1) != 0; }

  static const void* cast(const void* data, ScalarType from, ScalarType to, int64_t count,
                          void* space) {
    if (from == to) return data;
    convert_elements(space, to, data, from, count);
    return space;
  }

  const void* cast_input(size_t operand, const void* data, int64_t count, void* space) {
    ScalarType dtype = operands_[operand].dtype;
    if (is_rounded(operand)) {
      data = cast(data, dtype, computation_.common, count, &buffers_[0]);
      dtype = computation_.common;
    }
    return cast(data, dtype, loop_.inputs[operand - 1], count, space);
  }

  void check_divisors(const void* divisors) const {
    visit_value_type(computation_.compute, [&]<class Value>() {
      const auto* const values = static_cast<const Value*>(divisors);
      if (std::find(values, values + count_, Value{0}) != values + count_) throw_division_by_zero();
    });
  }

  // Each step writes straight to the output if it is the last and the output is consecutive.
  void produce(const void* const* inputs) {
    const ScalarType dtype = operands_[0].dtype;
    void* const direct = consecutive(0);
    const auto space = [&](bool is_last, Buffer& buffer) {
      return is_last && direct ? direct : &buffer;
    };
    const bool stored_as_is = computation_.result == dtype;
    const void* data = inputs[0];
    if (loop_.sweep != nullptr) {
      void* results = space(stored_as_is && loop_.result == dtype, scratch_);
      loop_.run(results, inputs, count_);
      data = results;
    }
    data = cast(data, loop_.result, computation_.result, count_, space(stored_as_is, buffers_[0]));
    data = cast(data, computation_.result, dtype, count_,
                space(true, buffers_[kMaxFunctorInputs + 1]));
    if (data == direct) return;
    const size_t itemsize = elementSize(dtype);
    if (direct != nullptr) return copy_strided(direct, 1, data, 1, count_, itemsize);
    for_each_run(0, [&](int64_t done, int64_t start, int64_t length) {
      copy_strided(address(0, start), geometry_.stride(0, 0),
                   static_cast<const std::byte*>(data) + done * itemsize, 1, length, itemsize);
    });
  }

  const Computation& computation_;
  ArrayRef<ElementwiseOperand> operands_;
  const Geometry& geometry_;
  const FunctorLoop loop_;
  int64_t first_ = 0;
  int64_t count_ = 0;
  bool within_row_ = true;
  DimVector coordinates_;
  Buffer buffers_[kMaxFunctorInputs + 2];
  Buffer scratch_;
};

// When nothing needs casting or gathering, the loop runs on the tensors themselves.
bool run_in_place(const ElementwiseProblem& problem, const FunctorLoop& loop) {
  const auto& [computation, traversal, withheld] = problem;
  if (traversal.geometry.rank() != 1 || computation.checked || computation.rounded != 0) {
    return false;
  }
  const ArrayRef<ElementwiseOperand> operands = traversal.operands;
  for (size_t i = 0; i < operands.size(); ++i) {
    const bool fits = operands[i].source == Source::Memory &&
                      traversal.geometry.stride(0, i) == 1 &&
                      operands[i].dtype == (i == 0 ? loop.result : loop.inputs[i - 1]);
    if (!fits || loop.result != computation.result) return false;
  }
  parallel_for(0, traversal.numel, kGrain, [&](int64_t begin, int64_t end) {
    void* data[kMaxFunctorInputs + 1] = {};
    for (size_t i = 0; i < operands.size(); ++i) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      data[i] = reinterpret_cast<void*>(operands[i].word + begin * elementSize(operands[i].dtype));
    }
    loop.run(data[0], data + 1, end - begin);
  });
  return true;
}

C10_NOINLINE void run_in_blocks(const ElementwiseProblem& problem, const FunctorLoop& loop) {
  parallel_for(0, problem.traversal.numel, kGrain,
               [&](int64_t begin, int64_t end) { BlockRunner(problem, loop).run(begin, end); });
}

}  // namespace

void run(const ElementwiseProblem& problem) {
  if (problem.computation.functor == FunctorId::Copy) {
    FunctorLoop casts_only;
    casts_only.result = casts_only.inputs[0] = problem.computation.result;
    return run_in_blocks(problem, casts_only);
  }
  const FunctorLoop& loop = loop_for(problem);
  if (!run_in_place(problem, loop)) run_in_blocks(problem, loop);
}

}  // namespace at::inline sconce::native::cpu
