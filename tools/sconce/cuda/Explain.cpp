#include <sconce/Explain.h>

#include <ATen/cuda/Exceptions.h>
#include <ATen/cuda/NCCL.h>

#include <strings.h>

namespace sconce_command {
namespace {

using c10::cuda::StatusInfo;
using c10::cuda::StatusKind;
using c10::cuda::StatusTable;
using c10::cuda::StatusTraits;

const char* consequence_of(const StatusTable& table, const StatusInfo& status) {
  if (status.code == 0) return "Success.";
  switch (status.kind) {
    case StatusKind::Sticky:
      return "Fatal: the context is lost, and only a new process can use the GPU.";
    case StatusKind::OutOfMemory:
      return "Not fatal. It is thrown as c10::OutOfMemoryError.";
    case StatusKind::Unavailable:
      return "Not fatal, but this cannot work until the cause is removed.";
    case StatusKind::Shutdown:
      return "Not fatal: the process is exiting.";
    case StatusKind::Recoverable:
      break;
  }
  return table.uses_device ? "Not fatal, unless the check finds that the context is lost."
                           : "Not fatal.";
}

}  // namespace

std::vector<Explanation> explain(const std::string& code_or_name) {
  const StatusTable* const tables[] = {
      &StatusTraits<cudaError_t>::table(),   &StatusTraits<CUresult>::table(),
      &StatusTraits<nvrtcResult>::table(),   &StatusTraits<cublasStatus_t>::table(),
      &StatusTraits<cudnnStatus_t>::table(),
#if SCONCE_WITH_CUFILE
      &StatusTraits<CUfileError_t>::table(),
#endif
#if SCONCE_WITH_NCCL
      &StatusTraits<ncclResult_t>::table(),
#endif
  };
  std::vector<Explanation> found;
  for (const StatusTable* table : tables) {
    // cuFile's reads and writes return its codes negated.
    const bool may_be_negated = std::string_view(table->library) == "cuFile";
    for (const StatusInfo& status : table->rows) {
      if (code_or_name == std::to_string(status.code) ||
          (may_be_negated && code_or_name == std::to_string(-status.code)) ||
          strcasecmp(code_or_name.c_str(), status.name) == 0) {
        found.push_back({table->library, status.code, status.name, status.text,
                         status.kind == StatusKind::Sticky, consequence_of(*table, status),
                         status.advice});
      }
    }
  }
  return found;
}

}  // namespace sconce_command
