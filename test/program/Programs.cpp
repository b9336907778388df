#include <program/Programs.h>

#include <ATen/io/internal/Archive.h>

#include <unzip.h>
#include <zip.h>

namespace sconce_test {
namespace {

constexpr const char* kModelMember = "models/model.json";
constexpr const char* kWeightsMember = "data/weights/model_weights_config.json";

}  // namespace

std::vector<at::Tensor> recorded(const std::string& name, int call, const char* side,
                                 at::Device device) {
  const at::io::TensorMap answers =
      at::io::load_safetensors(SCONCE_PROGRAMS "/answers.safetensors");
  std::vector<at::Tensor> tensors;
  while (true) {
    const auto found = answers.find(c10::str(name, '/', call, '/', side, '/', tensors.size()));
    if (found == answers.end()) return tensors;
    tensors.push_back(found->second.to(device));
  }
}

EditedProgram::EditedProgram(const std::string& name) {
  const at::io::Archive archive(program_path(name));
  unzFile zip = unzOpen64(program_path(name).c_str());
  for (int status = unzGoToFirstFile(zip); status == UNZ_OK; status = unzGoToNextFile(zip)) {
    std::array<char, 256> path{};
    unzGetCurrentFileInfo64(zip, nullptr, path.data(), path.size() - 1, nullptr, 0, nullptr, 0);
    const std::string member = path.data() + name.size() + 1;
    members[member] = archive.text(member, 1 << 20);
  }
  unzClose(zip);
  model = json::parse(members.extract(kModelMember).mapped());
  weights = json::parse(members.extract(kWeightsMember).mapped());
}

json& EditedProgram::node(const std::string& target) {
  for (json& each : nodes()) {
    if (each["target"] == "torch.ops." + target) return each;
  }
  throw std::logic_error("there is no " + target);
}

std::string EditedProgram::save(bool deflated) const {
  std::map<std::string, std::string> all{{c10::str("top/", kModelMember), model.dump()},
                                         {c10::str("top/", kWeightsMember), weights.dump()}};
  for (const auto& [name, bytes] : members) all["top/" + name] = bytes;
  return write_zip(folder / "edited.pt2", all, deflated);
}

std::string write_zip(const std::string& path, const std::map<std::string, std::string>& members,
                      bool deflated) {
  zipFile zip = zipOpen64(path.c_str(), APPEND_STATUS_CREATE);
  for (const auto& [name, bytes] : members) {
    zipOpenNewFileInZip64(zip, name.c_str(), nullptr, nullptr, 0, nullptr, 0, nullptr,
                          deflated ? Z_DEFLATED : 0, 1, 1);
    zipWriteInFileInZip(zip, bytes.data(), bytes.size());
    zipCloseFileInZip(zip);
  }
  EXPECT_EQ(zipClose(zip, nullptr), ZIP_OK);
  return path;
}

}  // namespace sconce_test
