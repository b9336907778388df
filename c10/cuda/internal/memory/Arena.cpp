#include <c10/cuda/internal/memory/Arena.h>

#include <algorithm>
#include <bit>
#include <mutex>
#include <utility>

namespace c10::cuda::inline sconce::detail {

size_t FreeLists::class_of(size_t size) noexcept {
  const size_t units = size / kBlockAlignment;
  const auto dropped_bits = static_cast<size_t>(std::bit_width(units >> 5));
  return dropped_bits * 16 + (units >> dropped_bits);
}

void FreeLists::insert(Block* block) noexcept {
  const size_t size_class = class_of(block->size);
  Block*& head = heads_[size_class];
  block->is_free = true;
  block->previous_free = nullptr;
  block->next_free = head;
  if (head != nullptr) head->previous_free = block;
  head = block;
  occupied_[size_class / 64] |= uint64_t{1} << (size_class % 64);
  occupied_words_ |= uint64_t{1} << (size_class / 64);
}

void FreeLists::erase(Block* block) noexcept {
  block->is_free = false;
  if (block->next_free != nullptr) block->next_free->previous_free = block->previous_free;
  if (block->previous_free != nullptr) {
    block->previous_free->next_free = block->next_free;
    return;
  }
  const size_t size_class = class_of(block->size);
  heads_[size_class] = block->next_free;
  if (block->next_free != nullptr) return;
  uint64_t& word = occupied_[size_class / 64];
  word &= ~(uint64_t{1} << (size_class % 64));
  if (word == 0) occupied_words_ &= ~(uint64_t{1} << (size_class / 64));
}

Block* FreeLists::first_above(size_t size_class) const noexcept {
  size_t index = size_class / 64;
  uint64_t word = occupied_[index] & (~uint64_t{1} << (size_class % 64));
  if (word == 0) {
    const uint64_t later_words = occupied_words_ & (~uint64_t{1} << index);
    if (later_words == 0) return nullptr;
    index = static_cast<size_t>(std::countr_zero(later_words));
    word = occupied_[index];
  }
  return heads_[index * 64 + static_cast<size_t>(std::countr_zero(word))];
}

// Only the request's own class can hold blocks that are too small. It is searched to its end only
// when the alternative is a call to the driver.
Block* FreeLists::find(size_t size) const noexcept {
  constexpr int kQuickLooks = 8;
  const size_t size_class = class_of(size);
  Block* block = heads_[size_class];
  for (int looks = 0; block != nullptr && looks < kQuickLooks; ++looks, block = block->next_free) {
    if (block->size >= size) return block;
  }
  if (Block* larger = first_above(size_class)) return larger;
  while (block != nullptr && block->size < size) block = block->next_free;
  return block;
}

void FreeLists::collect_whole_segments(std::vector<Block*>& segments) const {
  for (Block* head : heads_) {
    for (Block* block = head; block != nullptr; block = block->next_free) {
      if (block->is_whole_segment()) segments.push_back(block);
    }
  }
}

Arena::~Arena() {
  while (spare_ != nullptr) delete pop_spare();
}

Arena::Usage Arena::usage() {
  const std::lock_guard guard(lock_);
  settle();
  return usage_;
}

// Called before anything changes, since it is the only step that can throw.
void Arena::stock_spare_nodes() {
  while (C10_UNLIKELY(spare_ == nullptr || spare_->next_free == nullptr)) push_spare(new Block);
}

Block* Arena::pop_spare() noexcept {
  Block* node = spare_;
  spare_ = node->next_free;
  return node;
}

void Arena::push_spare(Block* node) noexcept {
  node->arena = this;
  node->next_free = spare_;
  spare_ = node;
}

Block* Arena::carve(Block* block, size_t size) noexcept {
  if (block->size > size) {
    Block* rest = pop_spare();
    rest->address = block->address + size;
    rest->size = block->size - size;
    rest->is_small = block->is_small;
    rest->before = block;
    rest->after = block->after;
    if (rest->after != nullptr) rest->after->before = rest;
    block->after = rest;
    block->size = size;
    lists_for(rest->is_small).insert(rest);
  }
  usage_.used_bytes += size;
  usage_.peak_used_bytes = std::max(usage_.peak_used_bytes, usage_.used_bytes);
  tally_.add(size);
  return hand_out(block);
}

Block* Arena::hand_out(Block* block) noexcept {
  usage_.bytes_taken += static_cast<int64_t>(block->size);
  ++usage_.blocks_taken;
  return block;
}

Block* Arena::take(size_t size) {
  const std::lock_guard guard(lock_);
  if (recent_ == nullptr || recent_->size != size) return split_off(size);
  return hand_out(std::exchange(recent_, nullptr));
}

Block* Arena::split_off(size_t size) {
  settle();
  FreeLists& lists = lists_for(size <= kLargestSmallBlock);
  Block* block = lists.find(size);
  if (block == nullptr) return nullptr;
  stock_spare_nodes();
  lists.erase(block);
  return carve(block, size);
}

Block* Arena::adopt(Segment segment) {
  stock_spare_nodes();
  Block* block = pop_spare();
  block->address = segment.address;
  block->size = segment.size;
  block->before = block->after = nullptr;
  block->is_small = segment.is_small;
  usage_.reserved_bytes += segment.size;
  return block;
}

Block* Arena::take_from(Segment segment, size_t size) {
  const std::lock_guard guard(lock_);
  segment.is_small = size <= kLargestSmallBlock;
  return carve(adopt(segment), size);
}

void Arena::add_free(Segment segment) {
  const std::lock_guard guard(lock_);
  lists_for(segment.is_small).insert(adopt(segment));
}

void Arena::absorb_next(Block* block) noexcept {
  Block* next = block->after;
  block->size += next->size;
  block->after = next->after;
  if (block->after != nullptr) block->after->before = block;
  push_spare(next);
}

void Arena::free(Block* block) noexcept {
  const std::lock_guard guard(lock_);
  settle();
  recent_ = block;
  if (!block->is_small) settle();
}

void Arena::settle() noexcept {
  if (recent_ == nullptr) return;
  tally_.remove(recent_->size);
  merge(std::exchange(recent_, nullptr));
}

void Arena::give_back(Block* block) noexcept {
  const std::lock_guard guard(lock_);
  merge(block);
}

void Arena::merge(Block* block) noexcept {
  FreeLists& lists = lists_for(block->is_small);
  usage_.used_bytes -= block->size;
  if (block->after != nullptr && block->after->is_free) {
    lists.erase(block->after);
    absorb_next(block);
  }
  if (block->before != nullptr && block->before->is_free) {
    block = block->before;
    lists.erase(block);
    absorb_next(block);
  }
  lists.insert(block);
}

void Arena::note_use(Block* block, const StreamState& other_stream) {
  const std::lock_guard guard(lock_);
  auto& streams = block->other_streams;
  if (&other_stream != stream_ && std::ranges::find(streams, &other_stream) == streams.end()) {
    streams.push_back(&other_stream);
  }
}

Segment Arena::shed(Block* block) noexcept {
  usage_.reserved_bytes -= block->size;
  lists_for(block->is_small).erase(block);
  push_spare(block);
  return {block->address, block->size, block->is_small};
}

std::vector<Segment> Arena::shed_free_segments() {
  const std::lock_guard guard(lock_);
  settle();
  std::vector<Block*> blocks;
  small_.collect_whole_segments(blocks);
  large_.collect_whole_segments(blocks);
  std::vector<Segment> segments;
  segments.reserve(blocks.size());
  for (Block* block : blocks) segments.push_back(shed(block));
  return segments;
}

std::optional<Segment> Arena::shed_segment_for(size_t size, size_t most) {
  const std::lock_guard guard(lock_);
  settle();
  std::vector<Block*> blocks;
  lists_for(size <= kLargestSmallBlock).collect_whole_segments(blocks);
  std::erase_if(blocks,
                [&](const Block* block) { return block->size < size || block->size > most; });
  if (blocks.empty()) return std::nullopt;
  return shed(std::ranges::min(blocks, {}, &Block::size));
}

}  // namespace c10::cuda::inline sconce::detail
