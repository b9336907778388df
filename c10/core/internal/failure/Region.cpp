#include <c10/core/internal/failure/Region.h>

#include <algorithm>

namespace c10::detail::inline sconce {
namespace {

// Views of one tensor take a few steps for each dimension.
constexpr int kMaxOverlapSteps = 1024;

// A region, or one row of it.
struct Rows {
  int64_t begin;
  int64_t end;
  ArrayRef<Region::Repeat> repeats;

  int64_t stride() const { return repeats.empty() ? 0 : repeats.back().stride; }
  int64_t last() const { return repeats.back().count - 1; }
  Rows row(int64_t nth) const {
    return {begin + nth * stride(), end + (nth - last()) * stride(),
            repeats.slice(0, repeats.size() - 1)};
  }
};

int64_t floor_divide(int64_t number, int64_t divisor) {
  return number / divisor - (number % divisor < 0 ? 1 : 0);
}

bool rows_meet(Rows a, Rows b, int& steps_left) {
  if (a.end <= b.begin || b.end <= a.begin) return false;
  if (a.stride() < b.stride()) std::swap(a, b);
  if (a.repeats.empty() || --steps_left < 0) return true;
  // Rows at the same stride meet or not by the difference of their numbers alone.
  int64_t first = 0;
  if (b.stride() == a.stride()) {
    first = -b.last();
    b = b.row(0);
  }
  first = std::max(first, floor_divide(b.begin - a.row(0).end, a.stride()) + 1);
  const int64_t last = std::min(a.last(), floor_divide(b.end - 1 - a.begin, a.stride()));
  for (int64_t nth = first; nth <= last; ++nth) {
    if (rows_meet(a.row(nth), b, steps_left)) return true;
  }
  return false;
}

}  // namespace

Region::Region(const TensorImpl& view) {
  if (view.numel() == 0) return;
  const int64_t item = view.itemsize();
  begin_ = view.storage_offset() * item;
  run_ = view.is_contiguous() ? view.numel() * item : item;
  end_ = begin_ + run_;
  if (view.is_contiguous()) return;

  SmallVector<Repeat, 6> dims;
  for (int64_t dim = 0; dim < view.dim(); ++dim) {
    const Repeat repeat{view.sizes()[dim], view.strides()[dim] * item};
    if (repeat.count > 1 && repeat.stride != 0) dims.push_back(repeat);
  }
  std::ranges::sort(dims, {}, &Repeat::stride);
  for (const Repeat& dim : dims) {
    end_ += (dim.count - 1) * dim.stride;
    if (repeats_.empty() && dim.stride <= run_) {
      run_ = end_ - begin_;
    } else if (!repeats_.empty() && dim.stride == repeats_.back().count * repeats_.back().stride) {
      repeats_.back().count *= dim.count;
    } else {
      repeats_.push_back(dim);
    }
  }
}

bool Region::overlaps(const Region& other) const noexcept {
  int steps_left = kMaxOverlapSteps;
  return !empty() && !other.empty() &&
         rows_meet({begin_, end_, repeats_}, {other.begin_, other.end_, other.repeats_},
                   steps_left);
}

bool Region::overlaps(const Spans& spans) const noexcept {
  return std::any_of(std::ranges::upper_bound(spans, begin_, {}, &Span::end),
                     std::ranges::lower_bound(spans, end_, {}, &Span::begin),
                     [this](Span span) { return overlaps(Region(span)); });
}

bool Region::covers(const Region& other) const noexcept {
  return repeats_.empty() ? begin_ <= other.begin_ && other.end_ <= end_ : *this == other;
}

int64_t Region::span_count() const noexcept {
  int64_t count = empty() ? 0 : 1;
  for (const Repeat& repeat : repeats_) count *= repeat.count;
  return count;
}

Spans Region::spans() const {
  std::vector<int64_t> starts(empty() ? 0 : 1, begin_);
  for (const Repeat& repeat : repeats_) {
    const size_t row = starts.size();
    starts.resize(row * repeat.count);
    for (size_t i = row; i < starts.size(); ++i) starts[i] = starts[i - row] + repeat.stride;
  }
  std::ranges::sort(starts);
  Spans spans;
  for (const int64_t start : starts) {
    if (spans.empty() || spans.back().end < start) spans.push_back({start, start});
    spans.back().end = start + run_;
  }
  return spans;
}

Spans without(const Spans& spans, const Spans& holes) {
  Spans rest;
  auto hole = holes.begin();
  for (Span span : spans) {
    for (; hole != holes.end() && hole->begin < span.end; ++hole) {
      if (span.begin < hole->begin) rest.push_back({span.begin, hole->begin});
      span.begin = std::max(span.begin, hole->end);
      if (hole->end > span.end) break;  // it may reach the next span too
    }
    if (span.begin < span.end) rest.push_back(span);
  }
  return rest;
}

}  // namespace c10::detail::inline sconce
