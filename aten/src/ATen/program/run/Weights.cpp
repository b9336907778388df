#include <ATen/program/run/Weights.h>

#include <ATen/ATen.h>
#include <ATen/io/internal/Loader.h>
#include <ATen/program/graph/Refuse.h>
#include <ATen/program/run/Precision.h>

namespace at::inline sconce::program {
namespace {

using Sharers = std::vector<const Weight*>;

constinit std::atomic<uint64_t> identities = 0;

Tensor elements_of(const Tensor& bytes, ScalarType dtype) {
  const auto width = static_cast<int64_t>(elementSize(dtype));
  return bytes.slice(0, 0, bytes.numel() / width * width).view(dtype);
}

Tensor view_of(const Tensor& bytes, std::optional<ScalarType> narrow, const Weight& weight) {
  const Tensor elements = elements_of(bytes, narrow.value_or(weight.dtype));
  return elements.as_strided(weight.sizes, weight.strides,
                             elements.storage_offset() + weight.offset);
}

int64_t offset_within(const Tensor& bytes, const Tensor& view) {
  return view.storage_offset() - bytes.storage_offset() / static_cast<int64_t>(view.element_size());
}

Tensor allocate_for(const io::Archive& archive, const std::string& member, int64_t bytes,
                    Device device) {
  try {
    return at::empty({bytes}, TensorOptions(kByte).device(device));
  } catch (c10::Error& error) {
    TORCH_RETHROW(error, "while loading ", excerpt(member), " from ", archive.file().path());
  }
}

void read_member(const io::Archive& archive, const std::string& member, const Tensor& bytes,
                 io::Loader& loader) {
  if (bytes.numel() == 0 || bytes.is_meta()) return;
  if (const std::optional<int64_t> offset = archive.offset(member)) {
    loader.read(archive.file(),
                io::Piece{*offset, bytes.numel(),
                          static_cast<std::byte*>(bytes.unsafeGetTensorImpl()->raw_data())});
    return;
  }
  int64_t done = 0;
  archive.unpack(member, [&](std::string_view part) {
    bytes.narrow(0, done, std::ssize(part))
        .copy_(at::from_blob(const_cast<char*>(part.data()), {std::ssize(part)}, kByte));
    done += std::ssize(part);
    loader.advance(std::ssize(part));
  });
}

// The cast's temporaries would be several times the size of a whole weight.
void narrow_in_parts(const Tensor& wide, const Tensor& result) {
  constexpr int64_t kPart = 1 << 20;
  for (int64_t start = 0; start < wide.numel() && !wide.is_meta(); start += kPart) {
    result.slice(0, start, start + kPart)
        .copy_(narrowed(wide.slice(0, start, start + kPart), result.scalar_type(), {}));
  }
}

// Only this one weight is ever held in both forms.
void read_quantized(const io::Archive& archive, const QuantizedWeight& weight, const Tensor& values,
                    const Tensor& scales, io::Loader& loader) {
  const std::string& member = weight.stored.member;
  const Tensor stored = allocate_for(archive, member, archive.size(member), values.device());
  read_member(archive, member, stored, loader);
  const auto rounded =
      at::quantize_rows(view_of(stored, std::nullopt, weight.stored),
                        weight.group_size == 0 ? 8 : 4, weight.group_size, scales.scalar_type());
  values.copy_(std::get<0>(rounded));
  scales.copy_(std::get<1>(rounded));
}

// A model often writes to a buffer through a numbered tensor, which then goes by the buffer's name.
std::string lasting_name(const Weight& weight, const Weight* named_sharer) {
  if (!weight.is_numbered()) return weight.name;
  if (named_sharer != nullptr) return named_sharer->name;
  return weight.written ? weight.name : "";
}

void check_alike(const Weight& weight, const Tensor& shared, int64_t offset,
                 const io::Archive& archive, std::optional<ScalarType> narrow) {
  const bool same_dtype = shared.scalar_type() == weight.dtype ||
                          (weight.dtype == kFloat && shared.scalar_type() == narrow);
  if (same_dtype && shared.sizes() == weight.sizes && shared.strides() == weight.strides &&
      offset == weight.offset)
    return;
  archive.file().refuse("it has ", excerpt(weight.name), " as ", weight.dtype,
                        IntArrayRef(weight.sizes), " with strides ", weight.strides,
                        ", but the program that it shares with has ", shared.scalar_type(),
                        shared.sizes(), " with strides ", shared.strides());
}

// Tables such as rotary frequencies are kept out of the state_dict, and need all their digits.
bool can_narrow(const Sharers& sharers) {
  return std::ranges::all_of(sharers,
                             [](const Weight* weight) { return weight->dtype == kFloat; }) &&
         std::ranges::any_of(sharers, [](const Weight* weight) {
           return weight->in_state_dict || weight->written;
         });
}

int64_t loaded_bytes(const io::Archive& archive, const Sharers& sharers,
                     std::optional<ScalarType> narrow) {
  const Weight& first = *sharers[0];
  const int64_t stored = first.is_stored ? archive.size(first.member)
                                         : first.sizes[0] * first.sizes[1] *
                                               static_cast<int64_t>(elementSize(first.dtype));
  return narrow && can_narrow(sharers) ? stored / 4 * 2 : stored;
}

// One allocation for each set, of which each member gets a part.
std::map<std::string, Tensor> allocate_siblings(const io::Archive& archive,
                                                const std::map<std::string, Sharers>& members,
                                                ArrayRef<std::vector<Slot>> siblings,
                                                const ProgramOptions& options) {
  constexpr int64_t kAlignment = 16;
  std::map<Slot, const Sharers*> by_slot;
  for (const auto& [member, sharers] : members) {
    if (sharers[0]->written || loaded_bytes(archive, sharers, options.dtype) % kAlignment != 0)
      continue;
    for (const Weight* weight : sharers) by_slot[weight->slot] = &sharers;
  }
  std::map<std::string, Tensor> places;
  for (const std::vector<Slot>& slots : siblings) {
    int64_t total = 0;
    std::vector<const Sharers*> set;
    for (const Slot slot : slots) {
      const auto found = by_slot.find(slot);
      if (found == by_slot.end() || !places.try_emplace(found->second->front()->member).second)
        continue;
      total += loaded_bytes(archive, *set.emplace_back(found->second), options.dtype);
    }
    if (set.empty()) continue;
    Tensor rest = allocate_for(archive, set[0]->front()->member, total, options.device);
    for (const Sharers* sharers : set) {
      const int64_t bytes = loaded_bytes(archive, *sharers, options.dtype);
      places[sharers->front()->member] = rest.slice(0, 0, bytes);
      rest = rest.slice(0, bytes);
    }
  }
  return places;
}

}  // namespace

std::vector<WeightSource> Weights::load(const io::Archive& archive, const Model& model,
                                        const ProgramOptions& options,
                                        ArrayRef<std::vector<Slot>> siblings) {
  check_no_state_is_quantized(archive, model);
  unpark(options.device);
  std::map<std::string, const Weight*> named;
  for (const Weight& weight : model.weights) {
    if (!weight.is_numbered()) named.emplace(weight.member, &weight);
  }
  std::vector<WeightSource> sources;
  sources.reserve(model.weights.size());
  std::map<std::string, Sharers> members;
  std::map<std::string, size_t> present;  // The allocations of members that are here already.
  for (const Weight& weight : model.weights) {
    sources.push_back({lasting_name(weight, named[weight.member])});
    const Tensor* const shared = find(sources.back().name);
    if (shared == nullptr) {
      members[weight.member].push_back(&weight);
    } else if (sources.back().name == weight.name) {
      const size_t allocation = present[weight.member] = views_.at(weight.name).allocation;
      check_alike(weight, *shared, offset_within(allocations_[allocation].bytes, *shared), archive,
                  options.dtype);
    }
  }
  TORCH_CHECK_VALUE(
      views_.empty() || named.empty() || !present.empty(), "cannot load ", archive.file().path(),
      ": it has no weight or buffer in common with the program that it is to share with. It names "
      "one ",
      excerpt(named.begin()->second->name), ", and that program ", excerpt(views_.begin()->first));
  std::erase_if(members, [&](const auto& entry) {
    const auto found = present.find(entry.first);
    return found != present.end() &&
           add_views(entry.second, found->second, archive.size(entry.first));
  });
  int64_t total = 0;
  for (const auto& [member, sharers] : members)
    total += sharers[0]->is_stored ? archive.size(member) : 0;
  std::vector<const QuantizedWeight*> to_quantize;
  for (const QuantizedWeight& weight : model.quantized) {
    if (members.contains(weight.values.member))
      total += archive.size(to_quantize.emplace_back(&weight)->stored.member);
  }
  const io::LoadOptions how{options.progress, options.route};
  io::Loader loader(options.device, how, total,
                    [&] { return archive.file().must_wait_for_disk(); });

  const size_t older = allocations_.size();
  std::map<std::string, Tensor> places = allocate_siblings(archive, members, siblings, options);
  for (const auto& [member, sharers] : members) {
    const std::optional<ScalarType> narrow = can_narrow(sharers) ? options.dtype : std::nullopt;
    Tensor& bytes = places[member];
    if (!bytes.defined())
      bytes = allocate_for(archive, member, loaded_bytes(archive, sharers, narrow), options.device);
    if (sharers[0]->is_stored) {
      const Tensor stored =
          narrow ? allocate_for(archive, member, archive.size(member), options.device) : bytes;
      read_member(archive, member, stored, loader);
      if (narrow) narrow_in_parts(elements_of(stored, kFloat), elements_of(bytes, *narrow));
    }
    for (const Weight* weight : sharers) {
      const Tensor tensor = view_of(bytes, narrow, *weight);
      WeightSource& source = sources[weight - model.weights.data()];
      if (source.name.empty()) source.constant = tensor;
      if (source.name == weight->name) views_[weight->name] = {allocations_.size(), tensor};
    }
    if (!sources[sharers[0] - model.weights.data()].name.empty())
      allocations_.push_back({bytes, narrow, ++identities});
  }
  for (const QuantizedWeight* weight : to_quantize)
    read_quantized(archive, *weight, views_.at(weight->values.name).tensor,
                   views_.at(weight->scales.name).tensor, loader);

  std::set<size_t> written;
  for (size_t i = 0; i < sources.size(); ++i) {
    const std::string& name = sources[i].name;
    if (!name.empty()) sources[i].identity = identity_of(name);
    if (model.weights[i].written && !is_state(name)) written.insert(views_.at(name).allocation);
  }
  // Clones may be reading what was a weight until now.
  copy_allocations({written.begin(), written.lower_bound(older)});
  make_state(written);
  return sources;
}

// The rounded copy would not follow the writes.
void Weights::check_no_state_is_quantized(const io::Archive& archive, const Model& model) {
  std::vector<std::string> state = state_names();
  for (const Weight& weight : model.weights) {
    if (weight.written) state.push_back(weight.name);
  }
  for (const QuantizedWeight& weight : model.quantized)
    quantized_.insert(weight.names.begin(), weight.names.end());
  for (const std::string& name : state) {
    TORCH_CHECK_VALUE(!quantized_.contains(name), "cannot load ", archive.file().path(),
                      ": of two programs that share, one writes to ", excerpt(name),
                      " and the other quantises it");
  }
}

bool Weights::add_views(const Sharers& weights, size_t allocation, int64_t member_bytes) {
  const Tensor& bytes = allocations_[allocation].bytes;
  const std::optional<ScalarType> narrow = allocations_[allocation].narrow;
  const bool fits = std::ranges::all_of(
      weights, [&](const Weight* weight) { return !narrow || weight->dtype == kFloat; });
  if (!fits || bytes.numel() != (narrow ? member_bytes / 2 : member_bytes)) return false;
  for (const Weight* weight : weights) {
    if (!weight->is_numbered())
      views_[weight->name] = {allocation, view_of(bytes, narrow, *weight)};
  }
  return true;
}

Tensor Weights::tensor_of(const Weight& weight, const WeightSource& source) const {
  if (source.constant.defined()) return source.constant;
  const View& view = views_.at(source.name);
  if (source.name == weight.name) return view.tensor;
  const Allocation& allocation = allocations_[view.allocation];
  return view_of(allocation.bytes, allocation.narrow, weight);
}

void Weights::make_state(const std::set<size_t>& which) {
  for (const size_t index : which) {
    Allocation& allocation = allocations_[index];
    allocation.is_state = true;
    if (allocation.bytes.is_meta() || !allocation.bytes.any().item<bool>()) continue;
    allocation.initial = allocation.bytes.to(at::device(kCPU), false, true);
  }
}

void Weights::copy_allocations(const std::set<size_t>& which, std::optional<Device> to) {
  std::map<size_t, Tensor> old_bytes;
  for (const size_t index : which) {
    Tensor& bytes = allocations_[index].bytes;
    old_bytes[index] = std::exchange(bytes, to ? bytes.to(*to) : bytes.clone());
  }
  for (auto& [name, view] : views_) {
    if (!which.contains(view.allocation)) continue;
    const Tensor& old = view.tensor;
    view.tensor =
        elements_of(allocations_[view.allocation].bytes, old.scalar_type())
            .as_strided(old.sizes(), old.strides(), offset_within(old_bytes[view.allocation], old));
  }
}

std::set<size_t> Weights::allocations_that(
    const std::function<bool(const Allocation&)>& test) const {
  std::set<size_t> which;
  for (size_t i = 0; i < allocations_.size(); ++i) {
    if (test(allocations_[i])) which.insert(i);
  }
  return which;
}

void Weights::park_all_but(const std::set<const StorageImpl*>& read) {
  for (Allocation& allocation : allocations_)
    allocation.is_read |= read.contains(allocation.bytes.storage().unsafeGetStorageImpl());
  copy_allocations(
      allocations_that([](const Allocation& it) { return !it.is_read && !it.is_state; }), kCPU);
}

void Weights::unpark(Device device) {
  copy_allocations(
      allocations_that([&](const Allocation& it) { return it.bytes.device() != device; }), device);
}

Weights Weights::with_own_state() const {
  Weights copy = *this;
  copy.copy_allocations(allocations_that(&Allocation::is_state));
  return copy;
}

void Weights::reset_state() const {
  for (const Allocation& allocation : allocations_) {
    if (!allocation.is_state) continue;
    allocation.initial.defined() ? allocation.bytes.copy_(allocation.initial)
                                 : allocation.bytes.zero_();
  }
}

const Tensor* Weights::find(const std::string& name) const {
  const auto found = views_.find(name);
  return found != views_.end() ? &found->second.tensor : nullptr;
}

bool Weights::is_state(const std::string& name) const {
  const auto found = views_.find(name);
  return found != views_.end() && allocations_[found->second.allocation].is_state;
}

uint64_t Weights::identity_of(const std::string& name) const {
  return allocations_[views_.at(name).allocation].identity;
}

std::vector<std::string> Weights::state_names() const {
  std::vector<std::string> names;
  for (const auto& [name, view] : views_) {
    if (allocations_[view.allocation].is_state) names.push_back(name);
  }
  return names;
}

}  // namespace at::inline sconce::program
