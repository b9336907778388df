#pragma once

#include <torch/csrc/distributed/c10d/NCCLUtils.hpp>
#include <torch/csrc/distributed/c10d/Store.hpp>

#include <functional>
#include <future>

namespace c10d::detail::inline sconce {

/// All that a group does with its store, which may be null. A copy is as good.
class Meeting {
 public:
  /// Where a rank waits, in words that are the same on every rank that waits for the same thing.
  struct Place {
    std::string name;
    int peer = -1;       ///< The one rank that it waits for, or -1 for all.
    std::string call{};  ///< What this rank does there, in brackets.

    std::string description() const { return name + call; }
  };

  /// Each rank's Nth group of one name and size meets the others' Nth.
  Meeting(c10::intrusive_ptr<Store> store, const std::string& group_name, int rank, int size);

  /// Calls `check` while it waits. It passes over the groups that some rank has given up on.
  ncclUniqueId unique_id(std::chrono::milliseconds timeout, const std::function<void()>& check);

  // These run on threads of their own, so that a store that hangs holds up no abort.
  void give_up() const noexcept;
  /// It says no if the store is slow to answer.
  bool was_given_up() const;
  void announce(const Place& place) const;
  /// For the ranks that NCCL fails before they have seen the mismatch themselves.
  void tell_of_mismatch(const std::string& account) const;
  /// "; rank 2 did not arrive", a mismatch, or nothing. It takes up to two seconds.
  std::string call_the_roll(const Place& place) const;

 private:
  void take_next_number();
  std::string given_up_key() const { return prefix_ + "/given up"; }
  std::string key_of(int rank) const { return c10::str(prefix_, "/at/", rank); }
  std::future<std::string> set_in_background(std::string key, std::string value) const;
  std::string absent_from(const Place& place) const;

  c10::intrusive_ptr<Store> store_;
  std::string family_, prefix_;  // Of the keys of all such groups, and of this one.
  int rank_, size_;
};

}  // namespace c10d::detail::inline sconce
