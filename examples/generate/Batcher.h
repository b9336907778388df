#pragma once

#include <ATen/core/Generator.h>

#include <functional>
#include <optional>
#include <string>

#include "Decoder.h"

namespace generate {

struct Request {
  Tokens prompt;
  int64_t max_tokens = 64;
  Tokens stop{};  ///< Any of these ends the answer, as its last token.
  Sampling sampling{};
  uint64_t seed = 0;
};

struct Answer {
  Tokens tokens{};      ///< Those before the error, if there is one.
  std::string error{};  ///< Empty if the request was served.
};

/// Continuous batching: requests join and leave between steps. A bad request fails alone.
class Batcher {
 public:
  using Reply = std::function<void(Answer)>;

  /// Prompts are fed `chunk` tokens a call.
  Batcher(Decoder decoder, int64_t chunk);

  int64_t running() const;
  int64_t free_slots() const { return std::ssize(slots_) - running(); }

  /// Feeds the prompt to a free slot. `reply` is called once, from here or from a step().
  void start(Request request, Reply reply);
  /// Gives each running request one more token, or its error.
  void step();

  struct Counts {
    int64_t steps = 0;
    int64_t failed_steps = 0;  ///< Calls of the whole batch that gave no token, besides the steps.
  };
  Counts counts() const { return counts_; }

 private:
  struct Conversation {
    Request request;
    Reply reply;
    at::Generator generator;
    double uniform = 0;  // For the next token. A step that is run again draws nothing anew.
    Tokens tokens{};

    int64_t length() const { return std::ssize(request.prompt) + std::ssize(tokens); }
    Decoder::Row next_row() const;
    void draw();
  };

  int64_t prefill(int64_t slot);
  std::optional<Tokens> try_step();
  void refuse_bad_rows(const std::exception& error);
  std::optional<std::string> error_alone(int64_t slot);
  void accept(int64_t slot, int64_t token);
  void finish(int64_t slot, std::string error = {});

  Decoder decoder_;
  int64_t chunk_;
  std::vector<std::optional<Conversation>> slots_;
  Counts counts_;
};

}  // namespace generate
