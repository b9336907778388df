#include <ATen/io/internal/Archive.h>

#include <ATen/io/internal/OtherFormats.h>
#include <ATen/io/internal/Zip64.h>

#include <unzip.h>

#include <algorithm>
#include <array>

namespace at::inline sconce::io {
namespace {

constexpr std::string_view kExportIt =
    "export the model with torch.export.export and save that with torch.export.save";
constexpr std::string_view kExportAgain = "export it again with PyTorch 2.9 or later";
constexpr int64_t kUnpackedAtOnce = 4 << 20;
constexpr uint64_t kMostDeflation = 1040;

}  // namespace

void Archive::Close::operator()(void* zip) const { unzClose(zip); }

Archive::Archive(const std::string& path)
    : file_(path), zip_(unzOpen64(path_of_descriptor(file_.descriptor()).c_str())) {
  if (!zip_) refuse_non_zip();
  list_members();
  check_format();
  find_model();
}

void Archive::refuse_non_zip() const {
  if (file_.size() == 0) file_.refuse("it is empty, as a failed download leaves; fetch it again");
  std::string start(std::min<int64_t>(file_.size(), 9), '\0');
  file_.read(0, std::ssize(start), start.data());
  if (std::string_view("PK\x03\x04").starts_with(start.substr(0, 4))) {
    file_.refuse("the zip archive has no directory at its end, so it was cut off; fetch it again");
  }
  refuse_json(file_);
  if (start.size() == 9 && start.ends_with(std::string_view("\0{", 2))) {
    file_.refuse("it is a safetensors file, which holds weights but no graph; ", kExportIt);
  }
  refuse_other_formats(file_, kExportIt);
  file_.refuse("it is not a zip archive; ", kExportIt);
}

void Archive::list_members() {
  std::map<std::string, Member> all;
  std::optional<std::string> top;
  std::array<char, 4096> buffer{};
  int64_t count = 0;
  for (int status = unzGoToFirstFile(zip_.get()); status != UNZ_END_OF_LIST_OF_FILE;
       status = unzGoToNextFile(zip_.get())) {
    unz_file_info64 info{};
    unz64_file_pos place{};
    if (status != UNZ_OK ||
        unzGetCurrentFileInfo64(zip_.get(), &info, buffer.data(), buffer.size() - 1, nullptr, 0,
                                nullptr, 0) != UNZ_OK ||
        unzGetFilePos64(zip_.get(), &place) != UNZ_OK) {
      file_.refuse("the zip archive's directory is damaged; fetch it again");
    }
    if (++count > kMaxMembers) file_.refuse("it has more than ", kMaxMembers, " members");
    const std::string name = buffer.data();
    const bool stored = info.compression_method == 0;
    const std::optional<Zip64Member> wide = read_zip64_member(file_, place.pos_in_zip_directory);
    if (wide) {
      info.uncompressed_size = wide->size;
      info.compressed_size = wide->compressed_size;
    }
    if (info.compressed_size > static_cast<uint64_t>(file_.size()) ||
        info.uncompressed_size > info.compressed_size * (stored ? 1 : kMostDeflation)) {
      file_.refuse("the size of its member ", excerpt(name), " is damaged");
    }
    if (!stored && info.compression_method != Z_DEFLATED) {
      file_.refuse("its member ", excerpt(name),
                   " is compressed other than by deflate; zip it again, or use PyTorch's file");
    }
    if ((info.flag & 1) != 0) file_.refuse("the zip archive is encrypted");
    const size_t slash = name.rfind('/') + 1;
    if (std::string_view(name).substr(slash) == "archive_format") top = name.substr(0, slash);
    all[name] = {place.pos_in_zip_directory,
                 place.num_of_file,
                 static_cast<int64_t>(info.uncompressed_size),
                 stored,
                 info.crc != 0,
                 wide && stored ? std::optional(wide->start) : std::nullopt};
  }
  for (const auto& [name, member] : all) {
    const size_t cut = top ? top->size() : name.find('/') + 1;
    if (name.starts_with(top.value_or(""))) members_[name.substr(cut)] = member;
  }
}

void Archive::check_format() const {
  if (!has("archive_format")) {
    if (has("constants.pkl")) file_.refuse("it is a TorchScript file; ", kExportIt);
    if (has("data.pkl"))
      file_.refuse("it is a torch.save checkpoint, which holds no graph; ", kExportIt);
    if (has("serialized_exported_program.json"))
      file_.refuse("it has the format of PyTorch 2.7 or earlier; ", kExportAgain);
    file_.refuse("it is a zip archive with no exported program in it; ", kExportIt);
  }
  const auto word = [&](const std::string& name) { return text(name, 64); };
  if (word("archive_format") != "pt2")
    file_.refuse("its format is ", excerpt(word("archive_format")), ", not 'pt2'");
  if (has("archive_version") && word("archive_version") != "0") {
    file_.refuse(
        "its archive has version ", excerpt(word("archive_version")),
        ", and this Sconce reads version 0; upgrade Sconce, or export with an older PyTorch");
  }
  if (has("byteorder") && word("byteorder") != "little") {
    file_.refuse("it was saved on a big-endian machine; export it again on a little-endian one");
  }
}

void Archive::find_model() {
  constexpr std::string_view kFolder = "models/";
  constexpr std::string_view kSuffix = ".json";
  std::vector<std::string> models;
  bool compiled = false;
  for (const auto& [name, member] : members_) {
    compiled = compiled || name.starts_with("data/aotinductor/");
    if (name.starts_with(kFolder) && name.ends_with(kSuffix)) {
      models.push_back(name.substr(kFolder.size(), name.size() - kFolder.size() - kSuffix.size()));
    }
  }
  if (models.empty() && compiled) {
    file_.refuse(
        "it is an AOTInductor package, which holds machine code and no graph; save the "
        "exported program itself with torch.export.save");
  }
  if (models.size() != 1 && !has("models/model.json")) {
    file_.refuse("it holds ", models.size(), " programs; save one with torch.export.save");
  }
  model_name_ = models.size() == 1 ? models[0] : "model";
  if (has("data/weights/" + model_name_ + ".pt")) {
    file_.refuse("its weights are pickled, as PyTorch 2.8 saves them; ", kExportAgain);
  }
}

const Archive::Member& Archive::member(const std::string& name) const {
  const auto found = members_.find(name);
  if (found == members_.end()) file_.refuse("its member ", excerpt(name), " is missing");
  return found->second;
}

const Archive::Member& Archive::open(const std::string& name) const {
  const Member& found = member(name);
  if (found.start) return found;
  const unz64_file_pos place{found.directory_offset, found.number};
  if (unzGoToFilePos64(zip_.get(), &place) != UNZ_OK || unzOpenCurrentFile(zip_.get()) != UNZ_OK) {
    file_.refuse("its member ", excerpt(name), " is damaged; fetch the file again");
  }
  return found;
}

std::optional<int64_t> Archive::offset(const std::string& name) const {
  const Member& found = open(name);
  if (!found.stored) return std::nullopt;
  const uint64_t start = found.start ? *found.start : unzGetCurrentFileZStreamPos64(zip_.get());
  if (start > static_cast<uint64_t>(file_.size() - found.size)) {
    file_.refuse("its member ", excerpt(name), " runs past the end of the file; fetch it again");
  }
  return static_cast<int64_t>(start);
}

void Archive::unpack(const std::string& name,
                     const std::function<void(std::string_view)>& take) const {
  const Member& found = open(name);
  const std::optional<int64_t> start = found.start ? offset(name) : std::nullopt;
  std::string buffer;
  bool whole = true;
  for (int64_t left = found.size; whole && left > 0; left -= std::ssize(buffer)) {
    buffer.resize(std::min(left, kUnpackedAtOnce));
    if (start) {
      file_.read(*start + found.size - left, std::ssize(buffer), buffer.data());
    } else {
      whole = unzReadCurrentFile(zip_.get(), buffer.data(), buffer.size()) == std::ssize(buffer);
    }
    if (whole) take(buffer);
  }
  // PyTorch can be told to leave checksums out.
  if (!whole || (!start && unzCloseCurrentFile(zip_.get()) != UNZ_OK && found.has_checksum)) {
    file_.refuse("its member ", excerpt(name), " is damaged; fetch the file again");
  }
}

std::string Archive::text(const std::string& name, int64_t most_bytes) const {
  if (size(name) > most_bytes) {
    file_.refuse("its member ", excerpt(name), " has ", size(name), " bytes, and the limit is ",
                 most_bytes);
  }
  std::string whole;
  unpack(name, [&](std::string_view part) { whole += part; });
  return whole;
}

}  // namespace at::inline sconce::io
