#pragma once

#include <c10/core/internal/failure/Ticket.h>
#include <c10/core/internal/failure/TicketWatch.h>

#include <mutex>
#include <vector>

namespace c10::detail::inline sconce {

/// A request, or a thread outside any FailureScope. Each time that it is told of a failure its turn
/// ends, and the next starts clean.
class Owner : public intrusive_ptr_target {
 public:
  enum class State : uint8_t {
    Active,
    Abandoned,  ///< Its thread has ended, and somebody else is told in its place.
    Ended,      ///< Nobody will be told.
  };

  virtual ~Owner() = default;

  /// Null for a thread that has needed none so far.
  static Owner* current() noexcept { return current_; }
  static void set_current(Owner* owner) noexcept;
  static Owner& get() { return current_ != nullptr ? *current_ : make_for_thread(); }
  /// Set by the back end that issues tickets.
  static inline Owner& (*make_for_thread)() = nullptr;

  uint32_t turn() const noexcept { return turn_.load(std::memory_order_relaxed); }
  State state() const noexcept { return state_; }
  bool is_in_turn(uint32_t which) const noexcept {
    return which == turn() && state_ != State::Ended;
  }
  /// Whether it launched this in its present turn, so that a failure would raise its flag.
  bool owns(const Ticket& launch) const noexcept {
    return launch.owner.load(std::memory_order_relaxed) == this && launch.turn == turn();
  }
  /// Sets Ticket::awaited, if it owns the launch.
  bool await(Ticket& launch) noexcept;
  /// Ends the turn, for a failure that was launched at `time`.
  void tell(uint64_t time) noexcept;
  /// Call it when no thread can act for the owner any more.
  void retire(State state) noexcept;

  /// A suspect is a launch whose failure may have spread where Sconce cannot follow it. It fails
  /// the owner's next read of anything. These three are for the current owner.
  void suspect(const TicketRef& ticket) noexcept;
  void note_exposure(StorageImpl& storage);
  TicketRef suspects() noexcept;

 protected:
  /// Makes the owner's checks look for a failure.
  virtual void alert() noexcept = 0;

 private:
  struct Exposure {
    intrusive_ptr<TicketWatch> storage;
    uint64_t time;
  };

  void drop_settled_suspects() noexcept;
  void fail_exposed_since(uint64_t time, const TicketRef& ticket) noexcept;
  void refresh_attention() const noexcept;

  static inline SCONCE_THREAD_LOCAL Owner* current_ = nullptr;

  std::atomic<uint32_t> turn_ = 0;
  std::atomic<State> state_ = State::Active;
  std::atomic<bool> has_suspects_ = false;

  std::mutex mutex_;                 // taken before TicketWatch::mutex()
  std::vector<TicketRef> suspects_;  // launches, earliest first
  std::vector<Exposure> exposures_;  // of this turn, earliest first
};

}  // namespace c10::detail::inline sconce
