#include <c10/cuda/internal/GraphDataflow.h>

#include <c10/core/Storage.h>

#include <algorithm>

namespace c10::inline sconce::cuda::detail {

using c10::detail::TicketRef;
using c10::detail::TicketSet;
using c10::detail::TicketWatch;

void GraphDataflow::Origin::add(const Origin& other) {
  std::vector<size_t> both;
  std::ranges::set_union(inputs, other.inputs, std::back_inserter(both));
  inputs = std::move(both);
  can_assert |= other.can_assert;
}

GraphDataflow::Node& GraphDataflow::node_of(StorageImpl& storage) {
  Watch watch = TicketWatch::of(storage.tickets());
  const auto [entry, is_new] = positions_.try_emplace(watch.get(), nodes_.size());
  if (is_new) nodes_.push_back({std::move(watch), {{entry->second}}, ops_});
  return nodes_[entry->second];
}

void GraphDataflow::add_op(ArrayRef<StorageImpl*> read,
                           ArrayRef<c10::detail::WrittenStorage> written, bool can_assert,
                           bool outermost) {
  const std::lock_guard lock(TicketWatch::mutex());
  Origin origin{{}, can_assert};
  for (StorageImpl* storage : read) origin.add(node_of(*storage).origin);
  for (const auto& output : written) {
    Node& node = node_of(*output.storage);
    if (output.overwritten) node.origin = {};
    node.origin.add(origin);
    node.written = true;
    node.made |= output.result && node.first_op == ops_;
  }
  if (outermost) ++ops_;
}

void GraphDataflow::finish() {
  const std::lock_guard lock(TicketWatch::mutex());
  Origin all;
  for (size_t i = 0; i < nodes_.size(); ++i) {
    if (nodes_[i].storage->get() == nullptr) nodes_[i] = {};
    if (!nodes_[i].written) continue;
    outputs_.push_back(i);
    all.add(nodes_[i].origin);
  }
  inputs_ = std::move(all.inputs);
  std::erase_if(inputs_, [&](size_t i) { return !nodes_[i].storage || nodes_[i].made; });
  positions_ = {};
}

void GraphDataflow::pass_tickets(const TicketRef& ticket) const noexcept {
  const std::lock_guard lock(TicketWatch::mutex());
  // Taken before any is replaced, since an input may be an output too.
  SmallVector<std::pair<size_t, TicketRef>, 2> incoming;
  for (const size_t input : inputs_) {
    TicketSet* const set = nodes_[input].storage->get();
    if (set == nullptr || set->empty()) continue;
    c10::detail::TicketMerge unsettled;
    unsettled.add(*set);
    incoming.emplace_back(input, unsettled.finish());
  }
  for (const size_t output : outputs_) {
    const Node& node = nodes_[output];
    if (node.storage->get() == nullptr) continue;
    c10::detail::TicketMerge merge;
    for (const auto& [input, inherited] : incoming) {
      if (std::ranges::binary_search(node.origin.inputs, input)) merge.add(inherited);
    }
    if (node.origin.can_assert) merge.add(ticket);
    store_ticket(*node.storage->get(), merge.finish());
  }
}

}  // namespace c10::inline sconce::cuda::detail
