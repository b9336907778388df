#include <ATen/program/graph/Synonyms.h>

#include <map>

namespace at::inline sconce::program {

OperatorName usual_name_of(const OperatorName& name) {
  // Each pair has the same overloads and arguments.
  static const std::map<std::string_view, std::string_view> kUsual{
      {"absolute", "abs"},
      {"arccos", "acos"},
      {"arccosh", "acosh"},
      {"arcsin", "asin"},
      {"arcsinh", "asinh"},
      {"arctan", "atan"},
      {"arctan2", "atan2"},
      {"arctanh", "atanh"},
      {"clip", "clamp"},
      {"divide", "div"},
      {"fix", "trunc"},
      {"ger", "outer"},
      {"greater", "gt"},
      {"greater_equal", "ge"},
      {"less", "lt"},
      {"less_equal", "le"},
      {"linalg_matmul", "matmul"},
      {"moveaxis", "movedim"},
      {"multiply", "mul"},
      {"negative", "neg"},
      {"not_equal", "ne"},
      {"positive", "alias"},
      {"row_stack", "vstack"},
      {"sgn", "sign"},
      {"special_erf", "erf"},
      {"special_erfc", "erfc"},
      {"special_erfinv", "erfinv"},
      {"special_exp2", "exp2"},
      {"special_expit", "sigmoid"},
      {"special_expm1", "expm1"},
      {"special_log1p", "log1p"},
      {"special_logit", "logit"},
      {"special_logsumexp", "logsumexp"},
      {"special_sinc", "sinc"},
      {"subtract", "sub"}};
  constexpr std::string_view kPrefix = "aten::";
  std::string_view plain = name.name;
  if (!plain.starts_with(kPrefix)) return name;
  plain.remove_prefix(kPrefix.size());
  if (plain == "swapdims") return {"aten::transpose", "int"};
  const bool in_place = plain.ends_with('_');
  if (in_place) plain.remove_suffix(1);
  const auto usual = kUsual.find(plain);
  if (usual == kUsual.end()) return name;
  return {str(kPrefix, usual->second, in_place ? "_" : ""), name.overload_name};
}

}  // namespace at::inline sconce::program
