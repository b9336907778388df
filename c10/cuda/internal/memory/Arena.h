#pragma once

// The caching allocator's bookkeeping for one stream. It never calls the driver.

#include <c10/cuda/internal/memory/DeviceTally.h>
#include <c10/macros/Macros.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <thread>
#include <vector>

namespace c10::cuda::inline sconce::detail {

class Arena;
struct StreamState;

// Small blocks get segments of their own, so that they cannot pin down a large one.
inline constexpr size_t kLargestSmallBlock = size_t{1} << 20;

// A piece of a segment, which is one allocation from the driver.
struct Block {
  char* address = nullptr;
  size_t size = 0;
  Arena* arena = nullptr;
  Block* before = nullptr;  // neighbours in the segment
  Block* after = nullptr;
  Block* previous_free = nullptr;  // neighbours in the size class
  Block* next_free = nullptr;
  bool is_free = false;
  bool is_small = false;
  bool is_uncached = false;  // a segment of its own that no arena lists, maybe shorter than `size`
  std::vector<const StreamState*> other_streams{};  // that use it, besides the arena's

  bool is_whole_segment() const { return before == nullptr && after == nullptr; }
};

// Free blocks in size classes, 16 to each power of two, with a bitmap of the classes in use.
class FreeLists {
 public:
  void insert(Block* block) noexcept;
  void erase(Block* block) noexcept;
  // A block of at least `size` bytes from the smallest class that has one; null if none has.
  Block* find(size_t size) const noexcept;
  void collect_whole_segments(std::vector<Block*>& segments) const;

 private:
  static constexpr size_t kClasses = 1024;
  static size_t class_of(size_t size) noexcept;
  Block* first_above(size_t size_class) const noexcept;

  std::array<uint64_t, kClasses / 64> occupied_{};
  uint64_t occupied_words_ = 0;
  std::array<Block*, kClasses> heads_{};
};

// Held for a few dozen instructions. Unlike a mutex, it is released by a plain store.
class SpinLock {
 public:
  void lock() noexcept {
    while (C10_UNLIKELY(held_.exchange(true, std::memory_order_acquire))) {
      for (int spins = 0; held_.load(std::memory_order_relaxed); ++spins) {
        if (spins > kSpinsBeforeYield) std::this_thread::yield();
      }
    }
  }
  void unlock() noexcept { held_.store(false, std::memory_order_release); }

 private:
  static constexpr int kSpinsBeforeYield = 2000;
  std::atomic<bool> held_{false};
};

struct Segment {
  char* address;
  size_t size;
  bool is_small = false;
};

class alignas(64) Arena {
 public:
  struct Usage {
    size_t reserved_bytes = 0;
    size_t used_bytes = 0;
    size_t peak_used_bytes = 0;
    int64_t blocks_taken = 0;  // these two only grow
    int64_t bytes_taken = 0;
  };

  Arena(const StreamState& stream, DeviceTally& tally) : stream_(&stream), tally_(tally) {}
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  const StreamState& stream() const { return *stream_; }
  // Brings the tally up to date too.
  Usage usage();

  // `size` is a multiple of kBlockAlignment. Null if no free block is large enough.
  Block* take(size_t size);
  // Adopts a new segment and takes its first `size` bytes.
  Block* take_from(Segment segment, size_t size);
  void free(Block* block) noexcept;
  // For a block that has already left the tally.
  void give_back(Block* block) noexcept;
  void note_use(Block* block, const StreamState& other_stream);
  void add_free(Segment segment);
  // Gives up every segment that is wholly free.
  std::vector<Segment> shed_free_segments();
  // Gives up the smallest one that would serve take(size), and has at most `most` bytes.
  std::optional<Segment> shed_segment_for(size_t size, size_t most);

 private:
  FreeLists& lists_for(bool is_small) { return is_small ? small_ : large_; }
  void stock_spare_nodes();
  Block* pop_spare() noexcept;
  void push_spare(Block* node) noexcept;
  Block* adopt(Segment segment);
  Segment shed(Block* block) noexcept;
  Block* carve(Block* block, size_t size) noexcept;
  Block* hand_out(Block* block) noexcept;
  Block* split_off(size_t size);
  void absorb_next(Block* block) noexcept;
  void merge(Block* block) noexcept;
  void settle() noexcept;

  SpinLock lock_;
  const StreamState* stream_;
  DeviceTally& tally_;
  // The block freed last. Temporaries of one size tend to follow each other, so a small one stays
  // unmerged and in the tally until the arena is asked for anything else.
  Block* recent_ = nullptr;
  Block* spare_ = nullptr;  // nodes kept for later splits, chained by next_free
  Usage usage_;
  FreeLists small_;
  FreeLists large_;
};

}  // namespace c10::cuda::inline sconce::detail
