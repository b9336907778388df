#pragma once

// The rules by which tickets stay on a storage, and are inherited from it.

#include <c10/core/internal/failure/Region.h>
#include <c10/core/internal/failure/Ticket.h>

namespace c10::detail::inline sconce {

struct Reading {
  enum class Way : uint8_t {
    Whole,
    Lookup,  ///< Only the device knows which bytes of the region are read.
    Update,  ///< In place, so another owner's withheld write does not fail it.
  };

  Region region;
  Way way = Way::Whole;

  bool operator==(const Reading&) const = default;
};

struct Writing {
  enum class Way : uint8_t {
    Result,    ///< The op made the storage.
    Landed,    ///< Failed data goes in.
    Withheld,  ///< Nothing goes in if an operand has failed.
    Foreign,   ///< A user's code may have written anything.
  };

  Way way;
  Region region{};
  bool replaces =
      false;             ///< Every byte of the region gets a value that does not depend on its old.
  bool indexed = false;  ///< Only the device knows which bytes of the region are written.
};

/// A storage's marks, locked: even threads that only read it drop those that have settled.
class Marks {
 public:
  explicit Marks(StorageImpl& storage) noexcept;
  Marks(const Marks&) = delete;
  Marks& operator=(const Marks&) = delete;
  ~Marks();

  /// For a storage that has none, and that no other thread can reach.
  static void set_unlocked(StorageImpl& storage, TicketRef ticket) noexcept;

  /// Adds what the current owner inherits by this read.
  void read(const Reading& reading, TicketMerge& inherited) noexcept;

  /// Records a write of data that derives from `ticket`, which may be null. Returns what the
  /// current owner must now suspect.
  [[nodiscard]] TicketRef write(const Writing& writing, TicketRef ticket) noexcept;

  void fail_with(TicketRef ticket) noexcept {
    whole_ = merged(std::move(whole_), std::move(ticket));
  }

  struct Split {
    TicketRef older;  ///< The launches from which the storage is to be protected.
    TicketRef own;    ///< Those of which it is a result.
  };
  Split split(TicketRef ticket) const noexcept;

 private:
  PartialMarks& parts();
  void overwrite(const Region& region, const TicketRef& unless_failed);
  TicketRef hold(const Writing& writing, TicketRef ticket);

  StorageImpl& storage_;
  TicketSet& set_;
  TicketRef whole_;
};

}  // namespace c10::detail::inline sconce
