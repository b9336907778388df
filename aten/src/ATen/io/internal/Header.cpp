#include <ATen/io/internal/Header.h>

#include <ATen/ceil_div.h>
#include <ATen/io/internal/Json.h>
#include <ATen/io/internal/OtherFormats.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <set>
#include <tuple>
#include <utility>

namespace at::inline sconce::io {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors data is little-endian");

using c10::ScalarType;

constexpr int64_t kLengthBytes = 8;
constexpr size_t kMaxListLength = 64;
constexpr std::string_view kMetadataKey = "__metadata__";

struct DtypeName {
  std::string_view name;
  ScalarType dtype;
};

constexpr auto kDtypes = std::to_array<DtypeName>({
    {"BOOL", ScalarType::Bool},
    {"U8", ScalarType::Byte},
    {"I8", ScalarType::Char},
    {"I16", ScalarType::Short},
    {"I32", ScalarType::Int},
    {"I64", ScalarType::Long},
    {"F16", ScalarType::Half},
    {"BF16", ScalarType::BFloat16},
    {"F32", ScalarType::Float},
    {"F64", ScalarType::Double},
    {"U16", ScalarType::UInt16},
    {"U32", ScalarType::UInt32},
    {"U64", ScalarType::UInt64},
    {"F8_E4M3", ScalarType::Float8_e4m3fn},
    {"F8_E4M3FNUZ", ScalarType::Float8_e4m3fnuz},
    {"F8_E5M2", ScalarType::Float8_e5m2},
});
static_assert(kDtypes.size() == c10::detail::kDtypeCount);

int64_t read_header_length(const InputFile& file) {
  if (file.size() < kLengthBytes) file.refuse("it is cut off: it has only ", file.size(), " bytes");
  uint64_t length = 0;
  file.read(0, kLengthBytes, &length);
  if (length > kMaxJsonBytes) {
    refuse_other_formats(file);
    refuse_json(file);
    file.refuse("it is not a safetensors file: its header would take ", length,
                " bytes, and the format's limit is ", kMaxJsonBytes);
  }
  const auto bytes = static_cast<int64_t>(length);
  if (kLengthBytes + bytes > file.size()) {
    file.refuse("it is cut off: it has ", file.size(), " bytes, and its header alone takes ",
                kLengthBytes + bytes, "; download it again");
  }
  return bytes;
}

/// Builds a Header from the JSON's values, checking each tensor as soon as the next one starts.
class HeaderParser {
 public:
  explicit HeaderParser(const InputFile& file) : file_(file) {}

  void visit(const JsonPath& path, const JsonValue& value) {
    if (path.size() == 1) {
      finish_entry();
      if (!names_.insert(path[0]).second) file_.refuse(excerpt(path[0]), " appears twice");
    }
    if (path[0] == kMetadataKey) {
      visit_metadata(path, value);
    } else if (path.size() == 1) {
      entry_ = {};
      entry_.name = path[0];
      in_entry_ = true;
      if (value.kind != JsonValue::Object) refuse_entry("is not described by an object");
    } else if (path[1] == "dtype") {
      visit_dtype(value);
    } else if (path[1] == "shape") {
      visit_list(path, value, entry_.sizes);
    } else if (path[1] == "data_offsets") {
      visit_list(path, value, offsets_);
    }
  }

  Header finish() {
    finish_entry();
    return std::move(header_);
  }

 private:
  template <class... Reason>
  [[noreturn]] void refuse_entry(const Reason&... reason) const {
    file_.refuse("tensor ", excerpt(entry_.name), " ", reason...);
  }

  void note_field(const std::string& field) {
    if (!fields_.insert(field).second) refuse_entry("gives its ", field, " twice");
  }

  void visit_metadata(const JsonPath& path, const JsonValue& value) {
    const bool valid = path.size() == 1
                           ? value.kind == JsonValue::Object || value.kind == JsonValue::Null
                           : value.kind == JsonValue::String;
    if (!valid) file_.refuse("its ", kMetadataKey, " does not map strings to strings");
    if (path.size() == 2) header_.metadata[path[1]] = value.text;
  }

  void visit_dtype(const JsonValue& value) {
    note_field("dtype");
    const auto* known = std::ranges::find(kDtypes, value.text, &DtypeName::name);
    if (known == kDtypes.end()) {
      std::string supported;
      for (const DtypeName& dtype : kDtypes) supported += fmt::format(" {}", dtype.name);
      refuse_entry("has the unsupported dtype ", excerpt(value.text), "; supported:", supported);
    }
    entry_.dtype = known->dtype;
  }

  void visit_list(const JsonPath& path, const JsonValue& value, std::vector<int64_t>& list) {
    if (path.size() == 2 && value.kind == JsonValue::Array) return note_field(path[1]);
    if (path.size() == 2 || value.kind != JsonValue::Unsigned ||
        value.number > std::numeric_limits<int64_t>::max()) {
      refuse_entry("has a ", path[1], " that is not a list of integers from 0 to 2^63 - 1");
    }
    if (list.size() == kMaxListLength) {
      refuse_entry("has a ", path[1], " of more than ", kMaxListLength, " numbers");
    }
    list.push_back(static_cast<int64_t>(value.number));
  }

  void finish_entry() {
    if (!std::exchange(in_entry_, false)) return;
    for (const char* field : {"dtype", "shape", "data_offsets"}) {
      if (!fields_.contains(field)) refuse_entry("has no ", field);
    }
    if (offsets_.size() != 2) refuse_entry("has ", offsets_.size(), " data_offsets, not 2");
    entry_.begin = offsets_[0];
    entry_.end = offsets_[1];
    const auto shape = [&] { return fmt::format("[{}]", fmt::join(entry_.sizes, ", ")); };
    // An empty tensor has strides too, so its other sizes must not overflow either.
    auto bytes = static_cast<int64_t>(c10::elementSize(entry_.dtype));
    for (const int64_t size : entry_.sizes) {
      if (__builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes)) {
        refuse_entry("has the shape ", shape(), ", whose size overflows");
      }
    }
    if (std::ranges::count(entry_.sizes, 0) > 0) bytes = 0;
    if (entry_.end - entry_.begin != bytes) {
      refuse_entry("of shape ", shape(), " takes ", bytes, " bytes, but its data_offsets are [",
                   entry_.begin, ", ", entry_.end, "]");
    }
    header_.entries.push_back(std::move(entry_));
    fields_.clear();
    offsets_.clear();
  }

  const InputFile& file_;
  Header header_;
  std::set<std::string> names_;
  bool in_entry_ = false;
  TensorEntry entry_;
  std::set<std::string> fields_;
  std::vector<int64_t> offsets_;
};

void check_coverage(const InputFile& file, const Header& header, int64_t available) {
  int64_t covered = 0;
  for (const TensorEntry& entry : header.entries) {
    if (entry.begin != covered) {
      file.refuse("tensor ", excerpt(entry.name), " starts at offset ", entry.begin,
                  ", but the data before it ends at ", covered);
    }
    covered = entry.end;
  }
  if (covered > available) {
    file.refuse("it is cut off: it has ", available, " of its ", covered,
                " bytes of data; download it again");
  }
  if (covered < available) file.refuse(available - covered, " bytes follow its last tensor");
}

}  // namespace

Header read_header(const InputFile& file) {
  const int64_t length = read_header_length(file);
  HeaderParser parser(file);
  visit_json_object(file, kLengthBytes, length, [&](const JsonPath& path, const JsonValue& value) {
    parser.visit(path, value);
  });
  Header header = parser.finish();
  std::ranges::sort(header.entries, {},
                    [](const TensorEntry& entry) { return std::tie(entry.begin, entry.end); });
  check_coverage(file, header, file.size() - kLengthBytes - length);
  return header;
}

std::string encode_header(const Header& header) {
  std::vector<std::string> members;
  if (!header.metadata.empty()) {
    std::vector<std::string> pairs;
    pairs.reserve(header.metadata.size());
    for (const auto& [key, value] : header.metadata) {
      pairs.push_back(json_string(key) + ":" + json_string(value));
    }
    members.push_back(fmt::format(R"("{}":{{{}}})", kMetadataKey, fmt::join(pairs, ",")));
  }
  for (const TensorEntry& entry : header.entries) {
    TORCH_CHECK(entry.name != kMetadataKey, "cannot save a tensor named ", kMetadataKey);
    const auto* known = std::ranges::find(kDtypes, entry.dtype, &DtypeName::dtype);
    TORCH_INTERNAL_ASSERT(known != kDtypes.end());
    members.push_back(fmt::format(R"({}:{{"dtype":"{}","shape":[{}],"data_offsets":[{},{}]}})",
                                  json_string(entry.name), known->name, fmt::join(entry.sizes, ","),
                                  entry.begin, entry.end));
  }
  std::string json = fmt::format("{{{}}}", fmt::join(members, ","));
  json.resize(round_up(json.size(), 8), ' ');  // Aligns the data, for readers that map the file.
  const int64_t length = std::ssize(json);
  TORCH_CHECK(length <= kMaxJsonBytes, "cannot save a header of ", length,
              " bytes: the format's limit is ", kMaxJsonBytes);
  return std::string(reinterpret_cast<const char*>(&length), kLengthBytes) + json;
}

}  // namespace at::inline sconce::io
