#include <ATen/cuda/jit/BlobStore.h>
#include <c10/util/internal/Checksum.h>

#include <array>
#include <cstring>

namespace at::cuda::inline sconce::jit {
namespace {

/// Followed by the key, then the value.
struct EntryHeader {
  std::array<char, 8> magic;
  uint64_t key_bytes;
  uint64_t checksum;  ///< Of all that follows the header.
};

/// The last character is the format's version.
constexpr std::array<char, 8> kMagic = {'S', 'C', 'O', 'N', 'C', 'E', '\0', '1'};

}  // namespace

std::string encode_entry(std::string_view key, std::string_view value) {
  std::string file(sizeof(EntryHeader), '\0');
  file.append(key).append(value);
  const EntryHeader header{
      kMagic, key.size(),
      c10::detail::checksum(std::string_view(file).substr(sizeof(EntryHeader)))};
  std::memcpy(file.data(), &header, sizeof(header));
  return file;
}

std::optional<std::string_view> decode_entry(std::string_view file, std::string_view key) {
  EntryHeader header{};
  if (file.size() < sizeof(header)) {
    return std::nullopt;
  }
  std::memcpy(&header, file.data(), sizeof(header));
  const std::string_view body = file.substr(sizeof(header));
  if (header.magic != kMagic || header.key_bytes != key.size() || !body.starts_with(key) ||
      header.checksum != c10::detail::checksum(body)) {
    return std::nullopt;
  }
  return body.substr(key.size());
}

}  // namespace at::cuda::inline sconce::jit
