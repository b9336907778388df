#include <ATen/program/run/cuda/Cupti.h>

#include <c10/cuda/detail/VendorTable.h>
#include <c10/util/Exception.h>
#include <c10/util/ScopeGuard.h>

#if __has_include(<cupti_activity.h>)

#include <cupti_activity.h>

#include <cstdlib>
#include <map>
#include <utility>

namespace at::inline sconce::program {
namespace {

struct Cupti {
  static inline constinit c10::cuda::VendorLibrary library{
      "CUPTI", "libcupti.so.13", "Put the CUDA Toolkit's libcupti.so.13 on the library path."};
  C10_VENDOR_ENTRY(cuptiGetResultString)
  C10_VENDOR_ENTRY(cuptiActivityRegisterCallbacks)
  C10_VENDOR_ENTRY(cuptiActivityEnable)
  C10_VENDOR_ENTRY(cuptiActivityDisable)
  C10_VENDOR_ENTRY(cuptiActivityFlushAll)
  C10_VENDOR_ENTRY(cuptiActivityGetNextRecord)
  C10_VENDOR_ENTRY(cuptiActivityPushExternalCorrelationId)
  C10_VENDOR_ENTRY(cuptiActivityPopExternalCorrelationId)
};

constinit const Cupti cupti;

// A label reaches a kernel through the record of the call that launched it.
constexpr CUpti_ActivityKind kTracedKinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                               CUPTI_ACTIVITY_KIND_MEMCPY,
                                               CUPTI_ACTIVITY_KIND_MEMSET,
                                               CUPTI_ACTIVITY_KIND_DRIVER,
                                               CUPTI_ACTIVITY_KIND_RUNTIME,
                                               CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION};
constexpr auto kLabelKind = CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM2;

void check_cupti(CUptiResult result) {
  if (result == CUPTI_SUCCESS) return;
  const char* name = "an unknown error";
  cupti.cuptiGetResultString(result, &name);
  AT_ERROR("CUPTI gave ", name);
}

// Filled on any thread. Both go by the number of a call.
struct TraceRecords {
  std::mutex turn, mutex;
  std::multimap<uint32_t, DeviceWork> work;
  std::map<uint32_t, size_t> labels;
};

TraceRecords& trace_records() {
  static auto* const records = new TraceRecords;
  return *records;
}

void note_record(const CUpti_Activity* record, TraceRecords& records) {
  const auto add = [&](const auto* work, const char* name) {
    records.work.emplace(uint32_t{work->correlationId},
                         DeviceWork{name, work->start, work->end, work->graphId != 0, 0});
  };
  if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    const auto* const kernel = reinterpret_cast<const CUpti_ActivityKernel10*>(record);
    add(kernel, kernel->name != nullptr ? kernel->name : "a kernel");
  } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
    add(reinterpret_cast<const CUpti_ActivityMemcpy6*>(record), "memcpy");
  } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
    add(reinterpret_cast<const CUpti_ActivityMemset4*>(record), "memset");
  } else if (record->kind == CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION) {
    const auto* const link = reinterpret_cast<const CUpti_ActivityExternalCorrelation*>(record);
    if (link->externalKind == kLabelKind)
      records.labels[uint32_t{link->correlationId}] = link->externalId;
  }
}

void lend_buffer(uint8_t** buffer, size_t* bytes, size_t* most_records) {
  *bytes = size_t{1} << 20;
  *buffer = static_cast<uint8_t*>(std::calloc(*bytes, 1));
  *most_records = 0;
}

void read_buffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*bytes*/,
                 size_t filled) {
  const std::scoped_lock lock(trace_records().mutex);
  CUpti_Activity* record = nullptr;
  while (cupti.cuptiActivityGetNextRecord(buffer, filled, &record) == CUPTI_SUCCESS)
    note_record(record, trace_records());
  std::free(buffer);
}

void stop_tracing() {
  for (const CUpti_ActivityKind kind : kTracedKinds) cupti.cuptiActivityDisable(kind);
  cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  const std::scoped_lock lock(trace_records().mutex);
  trace_records().work.clear();
  trace_records().labels.clear();
}

}  // namespace

CuptiTrace::CuptiTrace() : turn_(trace_records().turn) {
  check_cupti(cupti.cuptiActivityRegisterCallbacks(lend_buffer, read_buffer));
  const auto undo = make_scope_fail(stop_tracing);
  for (const CUpti_ActivityKind kind : kTracedKinds) check_cupti(cupti.cuptiActivityEnable(kind));
}

CuptiTrace::~CuptiTrace() {
  if (has_label_) cupti.cuptiActivityPopExternalCorrelationId(kLabelKind, nullptr);
  stop_tracing();
}

void CuptiTrace::label(size_t label) {
  if (std::exchange(has_label_, false))
    check_cupti(cupti.cuptiActivityPopExternalCorrelationId(kLabelKind, nullptr));
  check_cupti(cupti.cuptiActivityPushExternalCorrelationId(kLabelKind, label));
  has_label_ = true;
}

std::vector<DeviceWork> CuptiTrace::collect() {
  check_cupti(cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  TraceRecords& records = trace_records();
  const std::scoped_lock lock(records.mutex);
  std::vector<DeviceWork> labelled;
  for (const auto& [call, work] : records.work) {
    if (const auto found = records.labels.find(call); found != records.labels.end())
      labelled.emplace_back(work).label = found->second;
  }
  return labelled;
}

}  // namespace at::inline sconce::program

#else

namespace at::inline sconce::program {

CuptiTrace::CuptiTrace() { AT_ERROR("Sconce was built without CUPTI's cupti_activity.h"); }
CuptiTrace::~CuptiTrace() = default;
void CuptiTrace::label(size_t /*label*/) {}
std::vector<DeviceWork> CuptiTrace::collect() { return {}; }

}  // namespace at::inline sconce::program

#endif
