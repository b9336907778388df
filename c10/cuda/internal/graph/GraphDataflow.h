#pragma once

#include <c10/core/internal/failure/FailureChain.h>
#include <c10/core/internal/failure/Flow.h>
#include <c10/core/internal/failure/TicketWatch.h>

#include <unordered_map>
#include <vector>

namespace c10::cuda::inline sconce::detail {

// Which storages a graph's outputs derive from, so that a replay passes tickets on as its ops would
// have. It keeps no storage alive.
//
// A replay is one request: once it or any of its inputs has failed, every write that can be
// withheld is. A graph that was captured inside a FailureChain must be replayed inside one with the
// same state, where it counts as one op.
class GraphDataflow {
 public:
  // The unsettled tickets of a replay's inputs.
  struct Incoming {
    SmallVector<std::pair<size_t, c10::detail::TicketRef>, 2> by_input;
    c10::detail::TicketRef all;
  };

  struct OpLaunches {
    bool any = false;
    bool can_assert = false;
  };

  // `start` is the ticket_clock as the capture begins.
  explicit GraphDataflow(uint64_t start) : start_(start) {}

  void add_op(ArrayRef<c10::detail::StorageRead> reads, ArrayRef<c10::detail::StorageWrite> writes,
              OpLaunches launches, bool outermost);
  // Whether each replay gives the storage new contents, so that nothing in it needs protecting.
  bool remakes(StorageImpl& storage);
  // A launch that can assert, and whose outputs are unknown.
  void add_bare_launch() noexcept { escaping_.can_assert = true; }
  // Forgets the temporaries.
  void finish();

  Incoming read_inputs() const noexcept;
  // `own` is the replay's ticket, or null.
  void write_outputs(const Incoming& incoming, const c10::detail::TicketRef& own) const noexcept;

 private:
  using Watch = intrusive_ptr<c10::detail::TicketWatch>;

  struct Origin {
    std::vector<size_t> inputs{};  // sorted positions in inputs_
    bool can_assert = false;
    bool foreign = false;     // it read exposed memory
    bool everything = false;  // it read what a withheld write left

    void add(const Origin& other);
  };

  struct Input {
    Watch storage;
    c10::detail::Reading reading;
  };

  struct Output {
    Watch storage;
    c10::detail::Writing writing;
    Origin origin;
  };

  // A storage, while the capture lasts.
  struct Node {
    Watch storage;
    Origin origin{};  // of what the graph has written to it
    std::vector<size_t> inputs{};
    std::vector<c10::detail::Region> replaced{};
    size_t first_op = 0;    // the outermost op that it was first seen in
    bool is_own = false;    // allocated during the capture
    bool is_made = false;   // so that it has no earlier contents
    bool is_blank = false;  // made by empty(), so that it keeps what the last replay left
    bool is_written = false;
  };

  Node& node_of(StorageImpl& storage);
  Origin origin_of(const c10::detail::StorageRead& read);
  void add_write(const c10::detail::StorageWrite& write, Origin origin);
  static c10::detail::TicketRef ticket_of(const Origin& origin, const Incoming& incoming,
                                          const c10::detail::TicketRef& own,
                                          const c10::detail::TicketRef& suspects) noexcept;

  uint64_t start_;
  const c10::detail::FailureChain* chain_ = c10::detail::FailureChain::current();
  size_t ops_ = 0;
  std::unordered_map<const c10::detail::TicketWatch*, Node> nodes_;
  std::vector<Input> inputs_;
  std::vector<size_t> live_inputs_;
  std::vector<Output> outputs_;  // in the order of the writes
  Origin escaping_;              // of what only foreign work can have read
  bool reads_exposed_ = false;
};

}  // namespace c10::cuda::inline sconce::detail
