#include <c10/cuda/detail/StatusTable.h>

#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/detail/CUDARuntimeCheck.h>
#include <c10/cuda/internal/check/StatusCodes.h>

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace c10::cuda::inline sconce {
namespace {

using status_codes::kRows;
using status_codes::Row;

// The rows that have a name in the given column.
template <const char* Row::* Name>
constexpr auto kNamedRows = [] {
  constexpr auto kCount =
      std::ranges::count_if(kRows, [](const Row& row) { return row.*Name != nullptr; });
  std::array<StatusInfo, kCount> rows{};
  auto next = rows.begin();
  for (const Row& row : kRows) {
    if (row.*Name != nullptr) *next++ = {row.code, row.*Name, row.text, row.advice, row.kind};
  }
  return rows;
}();

}  // namespace

const StatusInfo* StatusTable::find(int32_t code) const noexcept {
  const auto row = std::ranges::find(rows, code, &StatusInfo::code);
  return row == rows.end() ? nullptr : &*row;
}

Diagnosis::Diagnosis(const StatusTable& status_table, int32_t status_code)
    : table(&status_table), code(status_code) {
  if (const StatusInfo* info = table->find(code)) {
    kind = info->kind;
    name = info->name;
    text = info->text;
    remedy = info->advice;
  } else {
    text = fmt::format("unknown status {}", code);
  }
}

const StatusTable& StatusTraits<CUresult>::table() {
  static constexpr StatusTable kTable{"CUDA driver", true, detail::throw_as<CUDADriverError>,
                                      kNamedRows<&Row::driver_name>};
  return kTable;
}

Diagnosis StatusTraits<CUresult>::diagnose(CUresult status) {
  Diagnosis diagnosis(table(), status);
  if (!DriverAPI::library.is_running()) return diagnosis;
  // A newer driver knows newer codes, and its wording is what people search for.
  const char* answer = nullptr;
  if (driver().cuGetErrorName(status, &answer) == CUDA_SUCCESS) diagnosis.name = answer;
  if (!diagnosis.name.empty() && driver().cuGetErrorString(status, &answer) == CUDA_SUCCESS) {
    diagnosis.text = answer;
  }
  return diagnosis;
}

const StatusTable& StatusTraits<cudaError_t>::table() {
  static constexpr StatusTable kTable{"CUDA runtime", true, detail::throw_as<CUDAError>,
                                      kNamedRows<&Row::runtime_name>};
  return kTable;
}

Diagnosis detail::diagnose_runtime(cudaError_t status, CallersRuntime runtime) {
  runtime.get_last_error();
  Diagnosis diagnosis(StatusTraits<cudaError_t>::table(), status);
  if (!diagnosis.name.empty()) diagnosis.text = runtime.get_error_string(status);
  return diagnosis;
}

}  // namespace c10::cuda::inline sconce
