#include <c10/cuda/internal/graph/GraphDataflow.h>

#include <c10/core/internal/failure/Owner.h>

#include <algorithm>

namespace c10::cuda::inline sconce::detail {

using c10::detail::FailureChain;
using c10::detail::Marks;
using c10::detail::Region;
using c10::detail::StorageRead;
using c10::detail::StorageWrite;
using c10::detail::TicketMerge;
using c10::detail::TicketRef;
using c10::detail::TicketWatch;
using c10::detail::Writing;

void GraphDataflow::Origin::add(const Origin& other) {
  std::vector<size_t> both;
  std::ranges::set_union(inputs, other.inputs, std::back_inserter(both));
  inputs = std::move(both);
  can_assert |= other.can_assert;
  foreign |= other.foreign;
  everything |= other.everything;
}

GraphDataflow::Node& GraphDataflow::node_of(StorageImpl& storage) {
  const Watch watch = TicketWatch::of(storage);
  const bool is_own = storage.tickets().was_allocated_after(start_);
  return nodes_.try_emplace(watch.get(), Node{.storage = watch, .first_op = ops_, .is_own = is_own})
      .first->second;
}

GraphDataflow::Origin GraphDataflow::origin_of(const StorageRead& read) {
  Node& node = node_of(*read.storage);
  Origin origin = node.origin;
  origin.foreign |= c10::detail::is_open_to_kernels(*read.storage);
  reads_exposed_ |= origin.foreign;
  const auto hides_it = [&](const Region& region) { return region.covers(read.reading.region); };
  if (node.is_made || std::ranges::any_of(node.replaced, hides_it)) return origin;

  const auto known = std::ranges::find(node.inputs, read.reading,
                                       [&](size_t input) { return inputs_[input].reading; });
  const size_t input = known != node.inputs.end() ? *known : inputs_.size();
  if (input == inputs_.size()) {
    inputs_.push_back({node.storage, read.reading});
    node.inputs.push_back(input);
  }
  origin.add({{input}});
  return origin;
}

void GraphDataflow::add_write(const StorageWrite& write, Origin origin) {
  const Writing& writing = write.writing;
  if (FailureChain::current() == chain_ && FailureChain::answers_for(*write.storage, writing))
    return;
  Node& node = node_of(*write.storage);
  const bool is_result = writing.way == Writing::Way::Result;
  const bool replaces_all = writing.replaces && writing.way == Writing::Way::Landed &&
                            writing.region.covers_all(*write.storage);
  origin.everything |= writing.way == Writing::Way::Withheld;
  // Foreign work may read it before it is replaced.
  if (replaces_all && write.storage->tickets().exposed()) escaping_.add(node.origin);
  if (replaces_all) node.origin = {};
  node.origin.add(origin);
  node.is_written = true;
  node.is_made |= node.is_own && (replaces_all || (is_result && node.first_op == ops_));
  node.is_blank &= !replaces_all;
  if (node.is_own) return;
  // If the write is withheld, the replay has failed, and with it whatever reads this region.
  if (writing.replaces) node.replaced.push_back(writing.region);
  outputs_.push_back({node.storage, writing, std::move(origin)});
}

void GraphDataflow::add_op(ArrayRef<StorageRead> reads, ArrayRef<StorageWrite> writes,
                           OpLaunches launches, bool outermost) {
  const std::lock_guard lock(TicketWatch::mutex());
  Origin origin{.can_assert = launches.can_assert};
  if (!writes.empty()) {
    for (const StorageRead& read : reads) origin.add(origin_of(read));
  }
  for (const StorageWrite& write : writes) add_write(write, origin);
  if (!outermost) return;
  for (const StorageWrite& write : writes) {
    Node& node = node_of(*write.storage);
    node.is_blank |= !launches.any && node.is_own && node.first_op == ops_ &&
                     write.writing.way == Writing::Way::Result;
  }
  ++ops_;
}

bool GraphDataflow::remakes(StorageImpl& storage) {
  const std::lock_guard lock(TicketWatch::mutex());
  const Node& node = node_of(storage);
  return node.is_own && !node.is_blank;
}

void GraphDataflow::finish() {
  const std::lock_guard lock(TicketWatch::mutex());
  for (auto& [watch, node] : nodes_) {
    if (watch->get() == nullptr) {
      if (watch->was_ever_exposed()) escaping_.add(node.origin);
      continue;
    }
    if (!node.is_made)
      live_inputs_.insert(live_inputs_.end(), node.inputs.begin(), node.inputs.end());
    if (!node.is_own || !node.is_written) continue;
    node.origin.foreign |= watch->was_ever_exposed();
    outputs_.push_back({node.storage, {Writing::Way::Result, {}, node.is_made}, node.origin});
  }
  std::erase_if(outputs_, [](const Output& output) { return output.storage->get() == nullptr; });
  nodes_ = {};
}

GraphDataflow::Incoming GraphDataflow::read_inputs() const noexcept {
  const TicketRef suspects = c10::detail::current_suspects();
  Incoming incoming;
  TicketMerge all;
  if (reads_exposed_) all.add(suspects);
  if (const FailureChain* const chain = FailureChain::current()) all.add(chain->ticket());
  const std::lock_guard lock(TicketWatch::mutex());
  for (const size_t input : live_inputs_) {
    StorageImpl* const storage = inputs_[input].storage->get();
    if (storage == nullptr || (storage->tickets().empty() && !suspects)) continue;
    TicketMerge unsettled;
    c10::detail::inherit({storage, inputs_[input].reading}, suspects, unsettled);
    if (TicketRef ticket = unsettled.finish()) {
      all.add(incoming.by_input.emplace_back(input, std::move(ticket)).second);
    }
  }
  incoming.all = all.finish();
  return incoming;
}

TicketRef GraphDataflow::ticket_of(const Origin& origin, const Incoming& incoming,
                                   const TicketRef& own, const TicketRef& suspects) noexcept {
  TicketMerge merge;
  if (origin.everything) {
    merge.add(incoming.all);
  } else {
    for (const auto& [input, inherited] : incoming.by_input) {
      if (std::ranges::binary_search(origin.inputs, input)) merge.add(inherited);
    }
  }
  if (origin.can_assert || origin.everything) merge.add(own);
  if (origin.foreign) merge.add(suspects);
  return merge.finish();
}

void GraphDataflow::write_outputs(const Incoming& incoming, const TicketRef& own) const noexcept {
  if (FailureChain* const chain = FailureChain::current()) chain->add(merged(incoming.all, own));
  TicketRef suspects = c10::detail::current_suspects();
  TicketMerge escaped;
  {
    const std::lock_guard lock(TicketWatch::mutex());
    // What reaches exposed memory may reach every output that was computed from such memory.
    escaped.add(ticket_of(escaping_, incoming, own, nullptr));
    TicketMerge reachable = escaped;
    for (const Output& output : outputs_) {
      if (!output.storage->was_ever_exposed()) continue;
      reachable.add(ticket_of(output.origin, incoming, own, nullptr));
    }
    suspects = merged(std::move(suspects), reachable.finish());

    for (const Output& output : outputs_) {
      StorageImpl* const storage = output.storage->get();
      TicketRef ticket = ticket_of(output.origin, incoming, own, suspects);
      if (storage == nullptr || (!ticket && storage->tickets().empty())) continue;
      escaped.add(Marks(*storage).write(output.writing, std::move(ticket)));
    }
  }
  if (const TicketRef ticket = escaped.finish()) c10::detail::Owner::get().suspect(ticket);
}

}  // namespace c10::cuda::inline sconce::detail
