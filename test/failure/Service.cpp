#include <failure/Service.h>

#include <numeric>

namespace sconce_test {

Service::Service(Machine& machine) : machine_(machine) {
  const auto zeros = [this](int count) { return constant(Ints(count)); };
  Ints table(kTableSize);
  std::iota(table.begin(), table.end(), 100);
  table_ = constant(table);
  zeros_ = zeros(kWidth);
  cache_ = zeros(2 * kWorkers * kWidth);
  pool_ = zeros(kPoolSize);
  total_ = zeros(kWidth);
  for (int i = 0; i < kWorkers; ++i) {
    Worker& worker = workers_[i];
    worker.slot = cache_.narrow(0, i * kWidth, kWidth);
    worker.column = cache_.as_strided({kWidth}, {kWorkers}, kWorkers * kWidth + i);
    for (at::Tensor* buffer : {&worker.input, &worker.scratch, &worker.tokens, &worker.positions,
                               &worker.bound_input, &worker.bound_output}) {
      *buffer = zeros(kWidth);
    }
    worker.bound_input_data = worker.bound_input.data_ptr<int>();
    worker.bound_output_data = worker.bound_output.data_ptr<int>();
  }
}

at::Tensor Service::constant(const Ints& values) {
  const at::Tensor tensor =
      at::empty({std::ssize(values)}, at::dtype(at::kInt).device(machine_.device()));
  machine_.upload(tensor, values);
  return tensor;
}

std::vector<at::Tensor> Service::shared() const {
  return {cache_, pool_, total_, workers_[0].slot, workers_[1].column};
}

at::Tensor Service::through_pointers(const at::Tensor& x, bool fails) {
  const at::Tensor out = at::empty_like(x);
  int* const to = out.data_ptr<int>();
  machine_.increment(to, x.data_ptr<int>(), kWidth, fails);
  return machine_.add(out, zeros_);
}

at::Tensor Service::graph_body(const Worker& worker, bool with_kernel) {
  at::Tensor y = machine_.take(table_, worker.tokens);
  if (with_kernel) {
    machine_.increment(worker.bound_output_data, worker.bound_input_data, kWidth, false);
    y = machine_.add(through_pointers(y, false), worker.bound_output);
  } else {
    y = machine_.add(y, worker.input);
  }
  machine_.copy(worker.slot, y);
  machine_.put(pool_, worker.positions, y, false);
  machine_.add_to(total_, y);
  return machine_.add(worker.slot, machine_.take(pool_, worker.positions));
}

at::Tensor Service::replay(Worker& worker, bool with_kernel) {
  if (machine_.device().is_cpu()) return graph_body(worker, with_kernel);
  at::Tensor& output = worker.outputs[with_kernel];
  at::cuda::CUDAGraph& graph = worker.graphs[with_kernel];
  if (!output.defined()) graph.capture([&] { output = graph_body(worker, with_kernel); });
  graph.replay();
  return machine_.add(output, zeros_);
}

at::Tensor Service::run(int worker_number, const Instruction& instruction, const at::Tensor& x) {
  Machine& m = machine_;
  Worker& worker = workers_[worker_number];
  const auto every_other = [](const at::Tensor& tensor) { return tensor.slice(0, 0, kWidth, 2); };
  switch (instruction.kind) {
    case Instruction::Lookup:
      return m.add(x, m.take(table_, constant(instruction.tokens)));
    case Instruction::WriteSlot:
      m.copy(worker.slot, x);
      return m.add(worker.slot, worker.column);
    case Instruction::WritePartOfSlot:
      m.add_to(every_other(worker.slot), every_other(x));
      return m.add(x, worker.slot);
    case Instruction::WriteStridedSlot:
      m.copy(worker.column, x);
      return m.add(worker.column, zeros_);
    case Instruction::Put:
    case Instruction::AddAt:
      m.put(pool_, constant(instruction.positions), x, instruction.kind == Instruction::AddAt);
      return m.take(pool_, constant({0, 3, 7, 11}));
    case Instruction::AddToTotal:
      m.add_to(total_, x);
      return x;
    case Instruction::ThroughInput:
      m.copy(worker.input, x);
      return m.add(worker.input, zeros_);
    case Instruction::ThroughPartOfInput: {
      m.copy(every_other(worker.input), every_other(x));
      return m.take(every_other(worker.input), constant({0, 1, 1, 0}));
    }
    case Instruction::ThroughNewBuffer: {
      const at::Tensor buffer = constant(Ints(2 * kWidth, 1));
      m.copy(buffer.narrow(0, 1, kWidth), x);
      return m.add(buffer.narrow(0, 0, kWidth), buffer.narrow(0, kWidth, kWidth));
    }
    case Instruction::KernelOnTensors:
      m.increment(worker.scratch, x, instruction.kernel_fails);
      return m.add(worker.scratch, zeros_);
    case Instruction::KernelOnPointers:
      return through_pointers(x, instruction.kernel_fails);
    case Instruction::KernelOnBoundBuffers:
      m.copy(worker.bound_input, x);
      m.increment(worker.bound_output_data, worker.bound_input_data, kWidth,
                  instruction.kernel_fails);
      return m.add(worker.bound_output, zeros_);
    case Instruction::Replay:
    case Instruction::ReplayWithKernel: {
      const bool with_kernel = instruction.kind == Instruction::ReplayWithKernel;
      m.upload(worker.tokens, instruction.tokens);
      m.upload(worker.positions, instruction.positions);
      m.copy(with_kernel ? worker.bound_input : worker.input, x);
      return replay(worker, with_kernel);
    }
    case Instruction::kCount:
      break;
  }
  AT_ERROR("no such instruction");
}

}  // namespace sconce_test
