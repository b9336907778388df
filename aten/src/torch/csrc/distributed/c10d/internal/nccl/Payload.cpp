#include <torch/csrc/distributed/c10d/internal/nccl/Payload.h>

#include <ATen/native/common/Allocate.h>
#include <c10/util/ScopeGuard.h>

namespace c10d::detail::inline sconce {
namespace {

using at::cuda::nccl;
using at::math::Signature;
using at::native::raw_data;

const at::Tensor& any_tensor_of(const Collective& call) {
  return call.input.defined() ? call.input : call.output;
}

ncclDataType_t reduced_type(at::ScalarType dtype) {
  constexpr std::pair<at::ScalarType, ncclDataType_t> kTypes[] = {
      {at::kBool, ncclUint8},    {at::kByte, ncclUint8},     {at::kChar, ncclInt8},
      {at::kInt, ncclInt32},     {at::kLong, ncclInt64},     {at::kHalf, ncclFloat16},
      {at::kFloat, ncclFloat32}, {at::kDouble, ncclFloat64}, {at::kBFloat16, ncclBfloat16}};
  const auto* const found = std::ranges::find(kTypes, dtype, [](auto pair) { return pair.first; });
  TORCH_CHECK_TYPE(found != std::end(kTypes), "NCCL cannot reduce ", dtype);
  return found->second;
}

// A sum of bytes would overflow, and leave other values than 0 and 1.
ncclRedOp_t reduction_of(const Collective& call) {
  const bool is_bool = call.input.scalar_type() == at::kBool;
  switch (call.reduction.op_) {
    case ReduceOp::SUM:
      return is_bool ? ncclMax : ncclSum;
    case ReduceOp::AVG:
      TORCH_CHECK_TYPE(!is_bool, "Bool has no average");
      return ncclAvg;
    case ReduceOp::PRODUCT:
      return ncclProd;
    case ReduceOp::MIN:
      return ncclMin;
    case ReduceOp::MAX:
      return ncclMax;
  }
  TORCH_CHECK_VALUE(false, "there is no reduction ", int{call.reduction.op_});
}

// The forms on lists have been made into those on tensors.
OpType kind_of(OpType op) {
  if (op == OpType::_ALLGATHER_BASE) return OpType::ALLGATHER;
  if (op == OpType::_REDUCE_SCATTER_BASE) return OpType::REDUCE_SCATTER;
  return op == OpType::ALLTOALL_BASE ? OpType::ALLTOALL : op;
}

// SplitMix64's finaliser: errors in two counts must not cancel in a sum.
uint64_t token_of(int from, int to, int64_t count) {
  uint64_t bits = (uint64_t{static_cast<uint32_t>(from)} << 32 | static_cast<uint32_t>(to)) *
                      0x9e3779b97f4a7c15 +
                  count;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

void sign_counts(Signature& signature, const Collective& call, int rank) {
  signature.count = call.sent[0];
  for (int other = 0; other < std::ssize(call.sent); ++other) {
    signature.balance +=
        token_of(rank, other, call.sent[other]) - token_of(other, rank, call.received[other]);
    if (call.sent[other] != call.sent[0] || call.received[other] != call.sent[0])
      signature.count = Signature::kAny;
  }
}

// A group that is left open would swallow this thread's later calls.
template <class Calls>
void in_one_group(const Calls& calls) {
  C10D_NCCL_CHECK(nccl().ncclGroupStart());
  {
    const auto undo = c10::make_scope_fail([] { nccl().ncclGroupEnd(); });
    calls();
  }
  C10D_NCCL_CHECK(nccl().ncclGroupEnd());
}

void exchange_parts(const Collective& call, ncclComm_t communicator, cudaStream_t stream) {
  const auto* from = static_cast<const char*>(raw_data(call.input));
  auto* to = static_cast<char*>(raw_data(call.output));
  for (int other = 0; other < std::ssize(call.sent); ++other) {
    const size_t sent = call.sent[other] * call.input.element_size();
    const size_t received = call.received[other] * call.input.element_size();
    if (sent != 0)
      C10D_NCCL_CHECK(nccl().ncclSend(from, sent, ncclUint8, other, communicator, stream));
    if (received != 0)
      C10D_NCCL_CHECK(nccl().ncclRecv(to, received, ncclUint8, other, communicator, stream));
    from += sent;
    to += received;
  }
}

}  // namespace

Signature signature_of(const Collective& call, int rank) {
  const OpType op = kind_of(call.op);
  Signature signature{};
  signature.op = static_cast<int>(op);
  signature.peers_op = static_cast<int>(op == OpType::SEND   ? OpType::RECV
                                        : op == OpType::RECV ? OpType::SEND
                                                             : op);
  if (op == OpType::BARRIER) return signature;
  signature.dtype = static_cast<int>(any_tensor_of(call).scalar_type());
  signature.count = any_tensor_of(call).numel();
  signature.detail = call.root;
  if (op == OpType::ALLTOALL) sign_counts(signature, call, rank);
  if (op == OpType::ALLREDUCE || op == OpType::REDUCE_SCATTER) {
    reduced_type(call.input.scalar_type());
    reduction_of(call);
    signature.detail = call.reduction.op_;
  }
  return signature;
}

void move_payload(const Collective& call, ncclComm_t communicator, cudaStream_t stream) {
  const OpType op = kind_of(call.op);
  if (op == OpType::ALLTOALL)
    return in_one_group([&] { exchange_parts(call, communicator, stream); });
  if (op == OpType::BARRIER || any_tensor_of(call).numel() == 0) return;
  void* const any = raw_data(any_tensor_of(call));
  const size_t bytes = any_tensor_of(call).nbytes();
  if (op == OpType::ALLREDUCE || op == OpType::REDUCE_SCATTER) {
    const auto& reduce = op == OpType::ALLREDUCE ? nccl().ncclAllReduce : nccl().ncclReduceScatter;
    C10D_NCCL_CHECK(reduce(any, raw_data(call.output), call.output.numel(),
                           reduced_type(call.input.scalar_type()), reduction_of(call), communicator,
                           stream));
  } else if (op == OpType::ALLGATHER) {
    C10D_NCCL_CHECK(
        nccl().ncclAllGather(any, raw_data(call.output), bytes, ncclUint8, communicator, stream));
  } else if (op == OpType::BROADCAST) {
    C10D_NCCL_CHECK(
        nccl().ncclBroadcast(any, any, bytes, ncclUint8, call.root, communicator, stream));
  } else if (op == OpType::SEND) {
    C10D_NCCL_CHECK(nccl().ncclSend(any, bytes, ncclUint8, call.peer, communicator, stream));
  } else {
    TORCH_INTERNAL_ASSERT(op == OpType::RECV);
    C10D_NCCL_CHECK(nccl().ncclRecv(any, bytes, ncclUint8, call.peer, communicator, stream));
  }
}

void share_among(const at::math::Handshake& parties, void* data, size_t bytes,
                 ncclComm_t communicator, cudaStream_t stream) {
  const auto part = [&](int party) { return static_cast<char*>(data) + party * bytes; };
  const int peer = parties.call.peer;
  if (peer < 0) {
    C10D_NCCL_CHECK(
        nccl().ncclAllGather(part(parties.own), data, bytes, ncclUint8, communicator, stream));
    return;
  }
  in_one_group([&] {
    C10D_NCCL_CHECK(
        nccl().ncclSend(part(parties.own), bytes, ncclUint8, peer, communicator, stream));
    C10D_NCCL_CHECK(
        nccl().ncclRecv(part(1 - parties.own), bytes, ncclUint8, peer, communicator, stream));
  });
}

}  // namespace c10d::detail::inline sconce
