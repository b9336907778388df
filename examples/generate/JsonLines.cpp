#include "JsonLines.h"

#include <nlohmann/json.hpp>

#include <istream>
#include <ostream>
#include <stdexcept>
#include <utility>

namespace generate {
namespace {

using nlohmann::json;

[[noreturn]] void refuse(const std::string& name, const std::string& wanted, const json& value) {
  const std::string given =
      value.is_structured() ? c10::str("an ", value.type_name()) : value.dump();
  throw std::invalid_argument(c10::str(name, " must be ", wanted, ", but is ", given));
}

// The library's own conversions would round 1.5 and wrap -1.
template <std::integral T>
void read(const std::string& name, const json& value, T& field) {
  const bool fits = value.is_number_unsigned()
                        ? std::in_range<T>(value.get<uint64_t>())
                        : value.is_number_integer() && std::in_range<T>(value.get<int64_t>());
  if (!fits) refuse(name, std::is_signed_v<T> ? "an int64" : "a uint64", value);
  value.get_to(field);
}

void read(const std::string& name, const json& value, double& field) {
  if (!value.is_number()) refuse(name, "a number", value);
  value.get_to(field);
}

void read(const std::string& name, const json& value, Tokens& field) {
  if (!value.is_array()) refuse(name, "an array of token ids", value);
  for (const json& token : value) read("a token of " + name, token, field.emplace_back());
}

Request parse(const std::string& line) {
  const json fields = json::parse(line);
  if (!fields.is_object()) refuse("a request", "an object", fields);
  Request request;
  for (const auto& [name, value] : fields.items()) {
    if (name == "prompt")
      read(name, value, request.prompt);
    else if (name == "max_tokens")
      read(name, value, request.max_tokens);
    else if (name == "stop")
      read(name, value, request.stop);
    else if (name == "temperature")
      read(name, value, request.sampling.temperature);
    else if (name == "top_k")
      read(name, value, request.sampling.top_k);
    else if (name == "top_p")
      read(name, value, request.sampling.top_p);
    else if (name == "seed")
      read(name, value, request.seed);
    else
      throw std::invalid_argument(c10::str("a request has no field named ", name));
  }
  return request;
}

void write(std::ostream& answers, int64_t line, const Answer& answer) {
  nlohmann::ordered_json fields{{"line", line}, {"tokens", answer.tokens}};
  if (!answer.error.empty()) fields["error"] = answer.error;
  // An error may quote a line that is not UTF-8.
  answers << fields.dump(-1, ' ', false, json::error_handler_t::replace) << '\n' << std::flush;
  if (!answers) throw std::runtime_error("cannot write the answers");
}

void start(Batcher& batcher, const std::string& line, Batcher::Reply reply) {
  Request request;
  try {
    request = parse(line);
  } catch (const std::exception& error) {
    return reply({.error = error.what()});
  }
  batcher.start(std::move(request), std::move(reply));
}

}  // namespace

void serve_lines(Batcher& batcher, std::istream& requests, std::ostream& answers) {
  // Running requests do not wait for a client that has sent nothing more.
  const auto may_read = [&] { return batcher.running() == 0 || requests.rdbuf()->in_avail() > 0; };
  int64_t number = 0;
  for (std::string line; requests || batcher.running() > 0; batcher.step()) {
    for (int64_t room = batcher.free_slots();
         room > 0 && may_read() && std::getline(requests, line); --room) {
      ++number;
      if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
      start(batcher, line,
            [&answers, number](const Answer& answer) { write(answers, number, answer); });
    }
  }
  if (requests.bad()) throw std::runtime_error("cannot read the requests");
}

}  // namespace generate
