#pragma once

#include <c10/core/internal/failure/Ticket.h>

#include <unordered_map>
#include <vector>

namespace c10::inline sconce::cuda::detail {

// Which storages a graph's outputs derive from, so that a replay passes tickets on as its ops would
// have. It keeps no storage alive.
class GraphDataflow {
 public:
  void add_op(ArrayRef<StorageImpl*> read, ArrayRef<c10::detail::WrittenStorage> written,
              bool can_assert, bool outermost);
  // Forgets the temporaries.
  void finish();

  // `ticket` is the replay's own, or null.
  void pass_tickets(const c10::detail::TicketRef& ticket) const noexcept;

 private:
  using Watch = intrusive_ptr<c10::detail::TicketWatch>;

  struct Origin {
    std::vector<size_t> inputs;  // sorted positions in nodes_
    bool can_assert = false;

    void add(const Origin& other);
  };

  struct Node {
    Watch storage;
    Origin origin;
    size_t first_op = 0;  // the outermost op that it was first seen in
    bool written = false;
    bool made = false;  // by the graph, so that it has no earlier contents
  };

  Node& node_of(StorageImpl& storage);

  size_t ops_ = 0;
  std::vector<Node> nodes_;
  std::unordered_map<const c10::detail::TicketWatch*, size_t> positions_;
  std::vector<size_t> inputs_;
  std::vector<size_t> outputs_;
};

}  // namespace c10::inline sconce::cuda::detail
