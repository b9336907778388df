#include <failure/Machine.h>
#include <launch/ScriptedDevice.h>

namespace sconce_test {
namespace {

// What a kernel holds of a tensor, which may be gone by the time that it runs.
struct Elements {
  Elements(const at::Tensor& tensor)
      : data(static_cast<unsigned*>(tensor.unsafeGetTensorImpl()->raw_data())),
        count(static_cast<unsigned>(tensor.numel())),
        stride(tensor.stride(0)) {}

  unsigned& operator[](unsigned i) const { return data[i * stride]; }

  unsigned* data;
  unsigned count;
  int64_t stride;
};

int first_bad(Elements indices, unsigned limit) {
  for (unsigned i = 0; i < indices.count; ++i) {
    if (indices[i] >= limit) return static_cast<int>(indices[i]);
  }
  return 0;
}

Step for_each_element(unsigned count, const std::function<void(unsigned)>& work) {
  return {.kind = Kind::Plain, .body = [=](bool withheld) {
            for (unsigned i = 0; i < count && !withheld; ++i) work(i);
            return 0;
          }};
}

Step incrementing(unsigned* to, const unsigned* from, unsigned count, bool fails) {
  return {.kind = Kind::Silent, .body = [=](bool /*withheld*/) {
            for (unsigned i = 0; i < count && !fails; ++i) to[i] = from[i] + 1;
            return fails ? 1 : 0;
          }};
}

class ScriptedMachine final : public Machine {
 public:
  explicit ScriptedMachine(ScriptedDevice& device) : device_(device) {}

  at::Device device() const override { return at::kCUDA; }

  void upload(In to, const Ints& values) override {
    const auto work = [values, out = Elements(to)](unsigned i) { out[i] = values[i]; };
    run_op({"copy_", kOverwrites, {view_of(to)}, for_each_element(to.numel(), work)});
  }

  at::Tensor add(In a, In b) override {
    const at::Tensor sum = at::empty(a.sizes(), a.options());
    const auto work = [out = Elements(sum), x = Elements(a), y = Elements(b)](unsigned i) {
      out[i] = x[i] + y[i];
    };
    run_op({"add", {}, {view_of(a), view_of(b)}, for_each_element(a.numel(), work), view_of(sum)});
    return sum;
  }

  at::Tensor take(In table, In indices) override {
    const at::Tensor rows = at::empty(indices.sizes(), table.options());
    const auto body = [out = Elements(rows), from = Elements(table), at = Elements(indices)](bool) {
      for (unsigned i = 0; i < out.count; ++i) out[i] = at[i] < from.count ? from[at[i]] : 0;
      return first_bad(at, from.count);
    };
    run_op({"index_select",
            {.indexes = true},
            {view_of(table), view_of(indices)},
            {.body = body},
            view_of(rows)});
    return rows;
  }

  void copy(In to, In from) override {
    const auto work = [out = Elements(to), in = Elements(from)](unsigned i) { out[i] = in[i]; };
    run_op(
        {"copy_", kOverwrites, {view_of(to), view_of(from)}, for_each_element(to.numel(), work)});
  }

  void add_to(In total, In terms) override {
    const auto work = [out = Elements(total), in = Elements(terms)](unsigned i) {
      out[i] += in[i];
    };
    run_op({"add_",
            {.written = 1},
            {view_of(total), view_of(terms)},
            for_each_element(total.numel(), work)});
  }

  void put(In to, In indices, In values, bool accumulate) override {
    const Elements out(to);
    const Elements at(indices);
    const auto work = [=, in = Elements(values)](unsigned i) {
      if (at[i] < out.count) out[at[i]] = in[i] + (accumulate ? out[at[i]] : 0);
    };
    run_op({.name = "index_put_",
            .roles = {.written = 1, .indexes = true},
            .arguments = {view_of(to), view_of(indices), view_of(values)},
            .step = for_each_element(at.count, work),
            .check = Step{.body = [=](bool) { return first_bad(at, out.count); }}});
  }

  void increment(In to, In from, bool fails) override {
    run_op({"increment",
            {.written = 1, .foreign = true},
            {view_of(to), view_of(from)},
            incrementing(Elements(to).data, Elements(from).data, to.numel(), fails)});
  }

  void increment(int* to, const int* from, int count, bool fails) override {
    launch(incrementing(reinterpret_cast<unsigned*>(to), reinterpret_cast<const unsigned*>(from),
                        count, fails));
  }

  Ints read(In tensor) override {
    sconce_test::read(view_of(tensor));
    Ints values(tensor.numel());
    for (unsigned i = 0; i < values.size(); ++i) values[i] = static_cast<int>(Elements(tensor)[i]);
    return values;
  }

  void vary_pace(unsigned choice) override {
    if (choice % 4 == 0) device_.run(choice / 4 % 12);
  }

 private:
  static constexpr c10::detail::ArgumentRoles kOverwrites{.written = 1, .unread = 1};

  ScriptedDevice& device_;
};

}  // namespace

std::unique_ptr<Machine> scripted_machine(ScriptedDevice& device) {
  return std::make_unique<ScriptedMachine>(device);
}

}  // namespace sconce_test
