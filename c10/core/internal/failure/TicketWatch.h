#pragma once

#include <c10/core/Storage.h>

#include <mutex>

namespace c10::detail::inline sconce {

/// A weak reference to a storage's tickets. Hold mutex() around every use.
class TicketWatch : public intrusive_ptr_target {
 public:
  static std::mutex& mutex() noexcept {
    static auto* const mutex = new std::mutex;
    return *mutex;
  }

  static intrusive_ptr<TicketWatch> of(StorageImpl& storage) {
    TicketWatch*& watch = storage.tickets().watch_;
    if (watch == nullptr) {
      watch = new TicketWatch;
      watch->storage_ = &storage;
    }
    return intrusive_ptr<TicketWatch>::reclaim_copy(watch);
  }

  /// Null once the storage is gone.
  StorageImpl* get() const noexcept { return storage_; }
  bool was_ever_exposed() const noexcept {
    return storage_ != nullptr ? storage_->tickets().exposed() : died_exposed_;
  }

 private:
  friend class StandIn;
  friend class TicketSet;

  StorageImpl* storage_ = nullptr;
  bool died_exposed_ = false;
};

/// While it lasts, whatever watches `stand_in` sees the tickets of `actual`. So a graph that was
/// captured on one storage can be replayed on another at the same address.
class C10_API StandIn {
 public:
  StandIn(StorageImpl& stand_in, StorageImpl& actual) : stand_in_(stand_in) { point_at(actual); }
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  ~StandIn() { point_at(stand_in_); }

 private:
  void point_at(StorageImpl& storage);

  StorageImpl& stand_in_;
};

}  // namespace c10::detail::inline sconce
