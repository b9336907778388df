#pragma once

// The zip that torch.export.save writes.

#include <ATen/io/internal/File.h>

#include <map>
#include <memory>
#include <optional>

namespace at::inline sconce::io {

class Archive {
 public:
  static constexpr int64_t kMaxMembers = 1'000'000;

  /// Refuses a file of any other kind, saying what it is and what to do.
  explicit Archive(const std::string& path);

  const InputFile& file() const { return file_; }

  // Members are named from below the top folder. All but has() refuse one that is missing.
  bool has(const std::string& name) const { return members_.contains(name); }
  int64_t size(const std::string& name) const { return member(name).size; }
  std::string text(const std::string& name, int64_t most_bytes) const;
  /// Where its bytes lie in the file, unless they are compressed.
  std::optional<int64_t> offset(const std::string& name) const;
  /// Gives its bytes in order, a few MiB at a time.
  void unpack(const std::string& name, const std::function<void(std::string_view)>& take) const;

  /// The name of the one model: "model" for models/model.json.
  const std::string& model_name() const { return model_name_; }

 private:
  struct Member {
    uint64_t directory_offset, number;
    int64_t size;
    bool stored, has_checksum;
    std::optional<uint64_t> start;  ///< Of a stored zip64 member, which is read without minizip
  };
  struct Close {
    void operator()(void* zip) const;
  };

  [[noreturn]] void refuse_non_zip() const;
  void list_members();
  void check_format() const;
  void find_model();
  const Member& member(const std::string& name) const;
  const Member& open(const std::string& name) const;

  InputFile file_;
  std::unique_ptr<void, Close> zip_;
  std::map<std::string, Member> members_;
  std::string model_name_;
};

}  // namespace at::inline sconce::io
