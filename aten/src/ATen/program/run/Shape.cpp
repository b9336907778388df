#include <ATen/program/run/Shape.h>

#include <ATen/Context.h>

#include <bit>

#if SCONCE_WITH_CUDA
#include <c10/cuda/CUDAStream.h>
#endif

namespace at::inline sconce::program {
namespace {

int64_t switches() {
  const Context& context = globalContext();
  int64_t bits = 0;
  for (const bool on :
       {context.allowTF32CuBLAS(), context.allowTF32CuDNN(), context.benchmarkCuBLAS(),
        context.benchmarkCuDNN(), context.deterministicAlgorithms(),
        context.deterministicAlgorithmsWarnOnly(), context.deterministicCuDNN()})
    bits = 2 * bits + (on ? 1 : 0);
  return bits;
}

int64_t bits_of(const Scalar& number) {
  if (number.isFloatingPoint()) return std::bit_cast<int64_t>(number.toDouble());
  return number.toLong();
}

bool overlap(const StorageImpl& a, const StorageImpl& b) {
  const auto start = [](const StorageImpl& of) { return reinterpret_cast<uintptr_t>(of.data()); };
  return start(a) < start(b) + b.nbytes() && start(b) < start(a) + a.nbytes();
}

}  // namespace

size_t Shape::Hash::operator()(const Shape& shape) const noexcept {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(shape.words.data()), shape.words.size() * sizeof(int64_t)});
}

Shape Shape::of(const BoundPlan& bound, const Stack& inputs) {
  const Signature& signature = bound.plan.model.signature;
  Shape shape{{switches()}};
  const auto add = [&](IntArrayRef words) { shape.words.append(words.begin(), words.end()); };
#if SCONCE_WITH_CUDA
  if (bound.device.is_cuda()) add(c10::cuda::getCurrentCUDAStream(bound.device.index()).id());
#endif
  const auto is_copied = copied_inputs(signature, inputs);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (signature.inputs[i].kind == Port::Kind::Number) add(bits_of(inputs[i].toScalar()));
    if (signature.inputs[i].kind != Port::Kind::Tensor) continue;
    const Tensor& tensor = inputs[i].toTensor();
    add(tensor.sizes());
    if (!bound.plan.replayable) continue;
    add(tensor.strides());
    add({static_cast<int64_t>(tensor.scalar_type()), is_copied[i] ? 1 : 0});
    if (is_copied[i]) continue;
    const StorageImpl* const storage = storage_of(tensor);
    add({reinterpret_cast<intptr_t>(storage->data()), static_cast<int64_t>(storage->nbytes()),
         tensor.storage_offset(), static_cast<int64_t>(place_in(inputs, storage))});
  }
  return shape;
}

size_t span_of(const Tensor& tensor) {
  return TensorImpl::required_bytes(tensor.sizes(), tensor.strides(), 0, tensor.element_size());
}

SmallVector<bool, 16> copied_inputs(const Signature& signature, const Stack& inputs) {
  SmallVector<const StorageImpl*, 8> written;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (signature.inputs[i].written && inputs[i].isTensor())
      written.push_back(storage_of(inputs[i]));
  }
  SmallVector<bool, 16> is_copied(inputs.size());
  size_t room = kMostCopiedBytes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const StorageImpl* const storage = storage_of(inputs[i]);
    if (storage == nullptr || signature.inputs[i].written) continue;
    const size_t bytes = span_of(inputs[i].toTensor());
    is_copied[i] = bytes <= room && std::ranges::none_of(written, [&](const StorageImpl* other) {
                     return overlap(*storage, *other);
                   });
    if (is_copied[i]) room -= bytes;
  }
  return is_copied;
}

size_t nodes_to_capture(const BoundPlan& bound, const Stack& inputs, const Stack& results) {
  if (!bound.plan.replayable) return 0;
  std::multimap<size_t, const StorageImpl*> by_maker;
  for (size_t i = 0; i < results.size(); ++i) {
    const StorageImpl* const storage = storage_of(results[i]);
    if (storage != nullptr && !bound.owns(storage) && place_in(inputs, storage) == inputs.size())
      by_maker.emplace(bound.plan.replayable->makers[i], storage);
  }
  // Were the tail to find no memory beside the graph's, it would be too late to run without.
  size_t all_bytes = 0;
  for (const auto& [maker, storage] : by_maker) all_bytes += storage->nbytes();
  const size_t count = bound.plan.model.graph.main.nodes.size();
  if (all_bytes > kMostCopiedBytes && !bound.lasting(inputs).empty()) {
    constexpr size_t kNodesWorthACopy = 16;
    return all_bytes <= kMostCopiedBytesOfAWriter && count >= kNodesWorthACopy ? count : 0;
  }

  // The host launches a short tail while the graph runs, and that costs the device less than a
  // copy.
  const size_t short_tail = count - std::min<size_t>(count / 16, 16);
  size_t end = count;
  size_t bytes = 0;
  std::set<const StorageImpl*> copied;
  for (const auto& [maker, storage] : by_maker) {
    if (copied.contains(storage)) continue;
    bytes += storage->nbytes();
    if (bytes > kMostCopiedBytes || maker >= short_tail) {
      end = maker;
      break;
    }
    copied.insert(storage);
  }
  const size_t copies =
      std::ranges::count(copied_inputs(bound.plan.model.signature, inputs), true) + copied.size();
  return end > copies + 1 ? end : 0;
}

}  // namespace at::inline sconce::program
