#include <ATen/io/internal/Json.h>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <istream>
#include <streambuf>

namespace at::inline sconce::io {
namespace {

constexpr size_t kMaxDepth = 16;

class FileRange final : public std::streambuf {
 public:
  FileRange(const InputFile& file, int64_t offset, int64_t size)
      : file_(file), next_(offset), end_(offset + size) {}

 private:
  int_type underflow() override {
    if (next_ == end_) return traits_type::eof();
    buffer_.resize(std::min<int64_t>(end_ - next_, 64 << 10));
    file_.read(next_, std::ssize(buffer_), buffer_.data());
    // The parser would take it for the end, and accept whatever follows.
    if (const size_t zero = buffer_.find('\0'); zero != std::string::npos) {
      file_.refuse("its JSON is damaged: byte ", next_ + zero, " is zero");
    }
    next_ += std::ssize(buffer_);
    setg(buffer_.data(), buffer_.data(), buffer_.data() + buffer_.size());
    return traits_type::to_int_type(buffer_.front());
  }

  const InputFile& file_;
  int64_t next_;
  int64_t end_;
  std::string buffer_;
};

class Walker final : public nlohmann::json_sax<nlohmann::json> {
 public:
  Walker(const InputFile& file, const JsonVisitor& visit) : file_(file), visit_(visit) {}

  bool null() override { return value({JsonValue::Null}); }
  bool boolean(bool) override { return value({}); }
  bool number_integer(number_integer_t) override { return value({}); }
  bool number_unsigned(number_unsigned_t n) override { return value({JsonValue::Unsigned, {}, n}); }
  bool number_float(number_float_t, const string_t&) override { return value({}); }
  bool string(string_t& text) override { return value({JsonValue::String, text}); }
  bool binary(binary_t&) override { return value({}); }
  bool start_object(size_t) override { return enter(JsonValue::Object); }
  bool start_array(size_t) override { return enter(JsonValue::Array); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(string_t& text) override {
    path_.back() = text;
    return true;
  }

  bool parse_error(size_t, const std::string&, const nlohmann::json::exception& error) override {
    const std::string_view reason = error.what();
    file_.refuse("its JSON is damaged: ", excerpt(reason.substr(reason.find(' ') + 1)));
  }

 private:
  bool value(const JsonValue& value) {
    if (!path_.empty()) {
      visit_(path_, value);
    } else if (value.kind != JsonValue::Object) {
      file_.refuse("its JSON is not an object");
    }
    return true;
  }

  bool enter(JsonValue::Kind kind) {
    if (path_.size() == kMaxDepth) file_.refuse("its JSON nests more than ", kMaxDepth, " deep");
    value({kind});
    path_.emplace_back();
    return true;
  }

  bool leave() {
    path_.pop_back();
    return true;
  }

  const InputFile& file_;
  const JsonVisitor& visit_;
  JsonPath path_;
};

}  // namespace

void visit_json_object(const InputFile& file, int64_t offset, int64_t size,
                       const JsonVisitor& visit) {
  FileRange range(file, offset, size);
  std::istream stream(&range);
  Walker walker(file, visit);
  nlohmann::json::sax_parse(stream, &walker);
}

std::string json_string(const std::string& text) {
  try {
    return nlohmann::json(text).dump();
  } catch (const nlohmann::json::type_error&) {
    TORCH_CHECK(false, "cannot save ", excerpt(text), ": names and metadata must be UTF-8");
  }
}

}  // namespace at::inline sconce::io
