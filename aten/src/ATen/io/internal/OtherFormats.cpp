#include <ATen/io/internal/OtherFormats.h>

#include <algorithm>

namespace at::inline sconce::io {
namespace {

/// The file's first bytes, past any byte order mark and white space.
std::string opening_of(const InputFile& file) {
  std::string start(std::min<int64_t>(file.size(), 256), '\0');
  file.read(0, std::ssize(start), start.data());
  return start.erase(0, start.find_first_not_of(" \t\r\n\xEF\xBB\xBF"));
}

bool is_ascii_text(char byte) {
  return (byte >= ' ' && byte <= '~') || (byte >= '\t' && byte <= '\r');
}

}  // namespace

void refuse_json(const InputFile& file) {
  const std::string start = opening_of(file);
  if (!start.starts_with('{')) return;
  file.refuse("it is JSON, perhaps a server's error or an index that is not named *.json: ",
              excerpt(start));
}

void refuse_other_formats(const InputFile& file, std::string_view remedy) {
  const std::string start = opening_of(file);
  if (start.empty() || start.starts_with('{')) return;
  if (start.starts_with("version https://git-lfs")) {
    file.refuse("it is a Git LFS pointer, not the weights; fetch them with `git lfs pull`");
  }
  if (start.starts_with('<')) {
    file.refuse(
        "it is an HTML or XML page, as a failed download leaves; check the address and login");
  }
  if (start.starts_with("PK\x03\x04"))
    file.refuse("it is a zip archive, as torch.save writes; ", remedy);
  if (start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5) {
    file.refuse("it is a Python pickle; ", remedy);
  }
  if (start.starts_with("GGUF")) file.refuse("it is a GGUF file; ", remedy);
  if (start.starts_with("\x1F\x8B")) file.refuse("it is compressed with gzip; unpack it first");
  if (std::ranges::all_of(start, is_ascii_text)) {
    file.refuse("it is plain text, perhaps a server's error: ", excerpt(start));
  }
}

}  // namespace at::inline sconce::io
