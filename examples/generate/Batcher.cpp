#include "Batcher.h"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>

#include <algorithm>
#include <stdexcept>

namespace generate {
namespace {

// Tokens and positions are left to the model's own ops, which check them on the device.
void check(const Request& request) {
  if (request.prompt.empty()) throw std::invalid_argument("the prompt has no tokens");
  if (request.max_tokens < 1) {
    throw std::invalid_argument(
        c10::str("max_tokens must be 1 or more, but is ", request.max_tokens));
  }
  request.sampling.check();
}

}  // namespace

Decoder::Row Batcher::Conversation::next_row() const {
  return {std::span(tokens).last(1), length() - 1, {request.sampling, uniform}};
}

void Batcher::Conversation::draw() {
  uniform = at::rand({1}, generator, at::kDouble).item<double>();
}

Batcher::Batcher(Decoder decoder, int64_t chunk)
    : decoder_(std::move(decoder)), chunk_(chunk), slots_(decoder_.slots()) {
  TORCH_CHECK_VALUE(chunk > 0, "a chunk must have tokens, but has ", chunk);
}

int64_t Batcher::running() const {
  return std::ranges::count_if(slots_, [](const auto& slot) { return slot.has_value(); });
}

void Batcher::start(Request request, Reply reply) {
  TORCH_CHECK(free_slots() > 0, "no slot is free");
  const int64_t slot =
      std::ranges::find_if(slots_, [](const auto& each) { return !each; }) - slots_.begin();
  at::Generator generator = at::detail::createCPUGenerator(request.seed);
  slots_[slot] = {std::move(request), std::move(reply), std::move(generator)};
  int64_t token = kNoToken;
  try {
    check(slots_[slot]->request);
    token = prefill(slot);
  } catch (const std::exception& error) {
    return finish(slot, error.what());
  }
  accept(slot, token);
}

// A prompt runs alone and in chunks of its own, so even its rounding owes nothing to others.
int64_t Batcher::prefill(int64_t slot) {
  Conversation& conversation = *slots_[slot];
  conversation.draw();
  const std::span prompt(conversation.request.prompt);
  for (int64_t fed = 0;; fed += chunk_) {
    const int64_t left = std::ssize(prompt) - fed;
    Decoder::Row row{prompt.subspan(fed, std::min(left, chunk_)), fed};
    if (left <= chunk_) row.draw = {conversation.request.sampling, conversation.uniform};
    const int64_t token = decoder_.next_tokens(slot, {&row, 1})[0];
    if (left <= chunk_) return token;
  }
}

void Batcher::step() {
  while (running() > 0) {
    if (const std::optional<Tokens> next = try_step()) {
      for (int64_t slot = 0; slot < std::ssize(slots_); ++slot) {
        if (slots_[slot]) accept(slot, (*next)[slot]);
      }
      return;
    }
  }
}

// Free slots idle along, so that every step has one shape, which a GPU replays as a graph.
std::optional<Tokens> Batcher::try_step() {
  std::vector<Decoder::Row> rows(slots_.size());
  for (size_t slot = 0; slot < slots_.size(); ++slot) {
    if (slots_[slot]) rows[slot] = slots_[slot]->next_row();
  }
  try {
    Tokens next = decoder_.next_tokens(0, rows);
    ++counts_.steps;
    return next;
  } catch (const std::exception& error) {
    ++counts_.failed_steps;
    refuse_bad_rows(error);
    return std::nullopt;
  }
}

void Batcher::refuse_bad_rows(const std::exception& error) {
  std::vector<int64_t> bad = c10::failed_rows(error);
  std::erase_if(bad, [&](int64_t row) { return row >= std::ssize(slots_) || !slots_[row]; });
  // The error gives one row's value. Alone, each of several gets its own.
  for (const int64_t slot : bad)
    finish(slot, bad.size() == 1 ? error.what() : error_alone(slot).value_or(error.what()));
  if (!bad.empty()) return;
  // What no request caused, such as a lack of memory, is the answer to all.
  for (int64_t slot = 0; slot < std::ssize(slots_); ++slot) {
    if (slots_[slot]) finish(slot, error.what());
  }
}

std::optional<std::string> Batcher::error_alone(int64_t slot) try {
  const Decoder::Row row = slots_[slot]->next_row();
  decoder_.next_tokens(slot, {&row, 1});
  return std::nullopt;
} catch (const std::exception& error) {
  return error.what();
}

void Batcher::accept(int64_t slot, int64_t token) {
  Conversation& conversation = *slots_[slot];
  if (token == kNoToken) {
    return finish(
        slot, c10::str("the logits at position ", conversation.length() - 1, " are not finite"));
  }
  conversation.tokens.push_back(token);
  const Request& request = conversation.request;
  if (std::ssize(conversation.tokens) == request.max_tokens ||
      std::ranges::find(request.stop, token) != request.stop.end()) {
    return finish(slot);
  }
  conversation.draw();
}

void Batcher::finish(int64_t slot, std::string error) {
  Conversation conversation = *std::exchange(slots_[slot], std::nullopt);
  decoder_.erase(slot, conversation.length());
  conversation.reply({std::move(conversation.tokens), std::move(error)});
}

}  // namespace generate
