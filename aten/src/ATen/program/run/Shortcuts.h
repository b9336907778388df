#pragma once

#include <ATen/program/run/Shape.h>
#include <c10/util/internal/BoundedCache.h>

#include <mutex>

namespace at::inline sconce::program {

class Replay;

/// What spares a call of one shape some work. Either part may be missing.
struct Shortcut {
  Stack size_values{};
  std::shared_ptr<Replay> replay{};
};

/// The shapes of a plan's latest calls. It decides when one gets a shortcut.
class Shortcuts {
 public:
  static constexpr size_t kMostShapes = 256;
  /// In all the graphs. Each kernel takes about 4 KiB of the device's memory, and 9 of the host's.
  static constexpr size_t kMostCapturedNodes = 32768;
  static constexpr size_t kMostSizeValueBytes = size_t{64} << 20;

  explicit Shortcuts(const BoundPlan& bound) : bound_(bound) {}

  /// Whether this thread's call may use one, or count towards one.
  bool apply() const;
  /// Null for a new shape. Makes the shortcut if that is due.
  std::shared_ptr<const Shortcut> find(const Shape& shape, const Stack& inputs);
  /// After a call of a new shape has run, which has made its kernels and plans.
  void add(Shape shape, size_t nodes_to_capture);
  /// After its replay ran out of memory, which a plain call may not: that can reuse the pool.
  void drop_replay(const Shape& shape);

 private:
  // After a first burst, a capture is allowed for each so many calls. It costs about three, so
  // shapes that come back only once slow a service by a few percent at most.
  static constexpr int kCallsPerCapture = 64;
  static constexpr int kMostCredit = kCallsPerCapture * kMostShapes;
  static constexpr int kMostFailures = 3;
  static constexpr size_t kFewestGraphs = 16;

  struct Entry {
    size_t nodes_to_capture = 0;
    std::shared_ptr<const Shortcut> shortcut = std::make_shared<Shortcut>();
    bool has_been_made = false;
    int failures = 0;
    uint64_t last_call = 0;
  };

  bool is_capture_due(const Entry& entry) const;
  std::shared_ptr<const Shortcut> make(const Stack& inputs, size_t nodes_to_capture);

  // Returns the shortcut whose graph makes room for this one's, if any must.
  std::shared_ptr<const Shortcut> count_graph_of(const std::shared_ptr<Entry>& entry);

  const BoundPlan& bound_;
  std::atomic<size_t> size_value_bytes_ = 0;
  std::mutex making_;
  std::mutex mutex_;
  uint64_t calls_ = 0;
  int credit_ = kMostCredit;
  std::set<std::shared_ptr<Entry>> with_graphs_;
  c10::detail::BoundedCache<Shape, std::shared_ptr<Entry>, kMostShapes, Shape::Hash> entries_;
};

}  // namespace at::inline sconce::program
