#include <ATen/io/internal/Zip64.h>

namespace at::inline sconce::io {
namespace {

constexpr uint64_t kEntrySignature = 0x02014B50;
constexpr uint64_t kHeaderSignature = 0x04034B50;
constexpr uint64_t kEntryBytes = 46;
constexpr uint64_t kHeaderBytes = 30;
constexpr uint64_t kZip64Tag = 1;
constexpr uint64_t kSeeZip64 = UINT32_MAX;

[[noreturn]] void refuse_directory(const InputFile& file) {
  file.refuse("the zip archive's directory is damaged; fetch it again");
}

std::string bytes_at(const InputFile& file, uint64_t start, uint64_t count) {
  const auto size = static_cast<uint64_t>(file.size());
  if (start > size || count > size - start) refuse_directory(file);
  std::string bytes(count, '\0');
  file.read(static_cast<int64_t>(start), std::ssize(bytes), bytes.data());
  return bytes;
}

uint64_t number_in(std::string_view bytes, size_t start, size_t width) {
  uint64_t number = 0;
  while (width-- > 0) number = number << 8 | static_cast<uint8_t>(bytes[start + width]);
  return number;
}

// Each extra field is a tag, a length and that many bytes.
std::string_view zip64_field(std::string_view extras) {
  while (extras.size() >= 4) {
    const std::string_view field = extras.substr(4, number_in(extras, 2, 2));
    if (number_in(extras, 0, 2) == kZip64Tag) return field;
    extras.remove_prefix(4 + field.size());
  }
  return {};
}

}  // namespace

std::optional<Zip64Member> read_zip64_member(const InputFile& file, uint64_t entry) {
  const std::string fixed = bytes_at(file, entry, kEntryBytes);
  uint64_t size = number_in(fixed, 24, 4);
  uint64_t compressed_size = number_in(fixed, 20, 4);
  uint64_t header_start = number_in(fixed, 42, 4);
  if (number_in(fixed, 0, 4) != kEntrySignature ||
      (size != kSeeZip64 && compressed_size != kSeeZip64 && header_start != kSeeZip64)) {
    return std::nullopt;
  }
  const std::string extras =
      bytes_at(file, entry + kEntryBytes + number_in(fixed, 28, 2), number_in(fixed, 30, 2));
  std::string_view wide = zip64_field(extras);
  for (uint64_t* number : {&size, &compressed_size, &header_start}) {
    if (*number != kSeeZip64) continue;
    if (wide.size() < 8) refuse_directory(file);
    *number = number_in(wide, 0, 8);
    wide.remove_prefix(8);
  }
  const std::string header = bytes_at(file, header_start, kHeaderBytes);
  if (number_in(header, 0, 4) != kHeaderSignature) refuse_directory(file);
  return Zip64Member{
      size, compressed_size,
      header_start + kHeaderBytes + number_in(header, 26, 2) + number_in(header, 28, 2)};
}

}  // namespace at::inline sconce::io
