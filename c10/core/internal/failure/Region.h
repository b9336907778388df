#pragma once

#include <c10/core/TensorImpl.h>

#include <vector>

namespace c10::detail::inline sconce {

/// Consecutive bytes of a storage.
struct Span {
  int64_t begin;
  int64_t end;
};

/// Sorted, and apart from each other.
using Spans = std::vector<Span>;

/// The bytes of a storage that a view covers: one span, repeated along some dimensions.
class C10_API Region {
 public:
  struct Repeat {
    int64_t count;
    int64_t stride;

    bool operator==(const Repeat&) const = default;
  };

  Region() = default;
  explicit Region(Span span) : begin_(span.begin), run_(span.end - span.begin), end_(span.end) {}
  explicit Region(const TensorImpl& view);
  static Region everything() { return Region(Span{0, INT64_MAX}); }

  bool empty() const noexcept { return run_ == 0; }
  /// Exact, but for views so entangled that it gives up and says yes.
  bool overlaps(const Region& other) const noexcept;
  bool overlaps(const Spans& spans) const noexcept;
  /// Sees only equal regions, and those within one span.
  bool covers(const Region& other) const noexcept;
  bool covers_all(const StorageImpl& storage) const noexcept {
    return covers(Region(Span{0, static_cast<int64_t>(storage.nbytes())}));
  }

  int64_t span_count() const noexcept;
  Spans spans() const;

  bool operator==(const Region&) const = default;

 private:
  int64_t begin_ = 0;
  int64_t run_ = 0;
  int64_t end_ = 0;
  SmallVector<Repeat, 3> repeats_;  // by growing stride
};

C10_API Spans without(const Spans& spans, const Spans& holes);

}  // namespace c10::detail::inline sconce
