#pragma once

#include <c10/core/Storage.h>

#include <mutex>

namespace c10::inline sconce::detail {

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
  friend class TicketSet;

  StorageImpl* storage_ = nullptr;
  bool died_exposed_ = false;
};

}  // namespace c10::inline sconce::detail
