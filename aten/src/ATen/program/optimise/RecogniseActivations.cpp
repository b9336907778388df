#include <ATen/program/optimise/RecogniseActivations.h>

#include <ATen/program/optimise/Optimise.h>

#include <array>
#include <cmath>

namespace at::inline sconce::program {
namespace {

// However it is spelled, each activation here is a polynomial in x and in one curve of a
// polynomial in x.
struct Polynomial {
  static constexpr size_t kPowers = 4;
  using Terms = std::array<double, kPowers>;

  Terms plain{};   // By the power of x.
  Terms curved{};  // The same, times the curve.
};

struct KnownActivation {
  const char* op;
  const char* approximation;
  std::string_view curve;
  Polynomial::Terms argument;
  Polynomial whole;
};

// There is no such operator, and alone it is a chain. It is known as an epilogue.
constexpr const char* kQuickGelu = "quick_gelu";

constexpr double kRootOfTwoOverPi = 0.7978845608028654;
constexpr KnownActivation kKnownActivations[] = {
    {"silu", nullptr, "sigmoid", {0, 1}, {{}, {0, 1}}},
    {kQuickGelu, nullptr, "sigmoid", {0, 1.702}, {{}, {0, 1}}},
    {"gelu", "none", "erf", {0, 0.7071067811865476}, {{0, 0.5}, {0, 0.5}}},
    {"gelu",
     "tanh",
     "tanh",
     {0, kRootOfTwoOverPi, 0, kRootOfTwoOverPi * 0.044715},
     {{0, 0.5}, {0, 0.5}}},
    {"hardswish", nullptr, "relu6", {3, 1}, {{}, {0, 1.0 / 6}}},
    {"hardsigmoid", nullptr, "relu6", {3, 1}, {{}, {1.0 / 6}}}};

bool is_near(const Polynomial::Terms& a, const Polynomial::Terms& b) {
  return std::ranges::equal(a, b, [](double x, double y) { return std::abs(x - y) <= 1e-7 * y; });
}

std::optional<Polynomial> product_of(const Polynomial& a, const Polynomial& b) {
  Polynomial product;
  for (size_t i = 0; i < Polynomial::kPowers; ++i) {
    for (size_t j = 0; j < Polynomial::kPowers; ++j) {
      const double plain = a.plain[i] * b.plain[j];
      const double curved = a.plain[i] * b.curved[j] + a.curved[i] * b.plain[j];
      if (a.curved[i] * b.curved[j] != 0) return std::nullopt;
      if (plain == 0 && curved == 0) continue;
      if (i + j >= Polynomial::kPowers) return std::nullopt;
      product.plain[i + j] += plain;
      product.curved[i + j] += curved;
    }
  }
  return product;
}

class ActivationReader {
 public:
  static constexpr size_t kMostSteps = 24;

  ActivationReader(Editor& editor, const Node& root, Slot x) : match_(editor, root), x_(x) {}

  const KnownActivation* read(Slot result) {
    const std::optional<Polynomial> whole = polynomial_of(use(result));
    for (const KnownActivation& known : kKnownActivations) {
      if (whole && curve_ == known.curve && is_near(argument_, known.argument) &&
          is_near(whole->plain, known.whole.plain) && is_near(whole->curved, known.whole.curved)) {
        return &known;
      }
    }
    return nullptr;
  }
  const Match& match() const { return match_; }

 private:
  // Terms are positive, since any that cancelled would have made a NaN of an infinity.
  std::optional<Polynomial> polynomial_of(const Operand& operand) {
    if (const auto number = operand.number())
      return number->toDouble() > 0 ? std::optional(Polynomial{{number->toDouble()}})
                                    : std::nullopt;
    if (operand.slot == x_) return Polynomial{{0, 1}};
    if (++steps_ > kMostSteps) return std::nullopt;
    const Node* const call = match_.take(operand.slot, {"add", "div", "mul", "pow"});
    if (call == nullptr) return curve_of(operand.slot);
    std::optional<Polynomial> a = polynomial_of(call->operands[0]);
    const std::optional<Polynomial> b = polynomial_of(call->operands[1]);
    if (!a || !b || !has_number(*call, "alpha", 1) ||
        call->operand_named("rounding_mode") != nullptr)
      return std::nullopt;
    if (is_one_of(*call, {"mul"})) return product_of(*a, *b);
    if (is_one_of(*call, {"add"})) {
      std::ranges::transform(a->plain, b->plain, a->plain.begin(), std::plus());
      std::ranges::transform(a->curved, b->curved, a->curved.begin(), std::plus());
      return a;
    }
    if (!call->operands[1].number()) return std::nullopt;
    const double number = b->plain[0];
    if (is_one_of(*call, {"div"})) return product_of(*a, {{1 / number}});
    const std::optional<Polynomial> square = product_of(*a, *a);
    return number == 2 ? square : number == 3 && square ? product_of(*square, *a) : std::nullopt;
  }

  std::optional<Polynomial> curve_of(Slot slot) {
    const Node* call = match_.take(slot, {"clamp", "erf", "hardtanh", "relu6", "sigmoid", "tanh"});
    if (call == nullptr || !curve_.empty()) return std::nullopt;
    curve_ = plain_name(*call);
    if (is_one_of(*call, {"clamp", "hardtanh"})) {
      if (!call->operands[2].is_number(6)) return std::nullopt;
      // A decomposition clamps each side in turn.
      if (call->operands[1].is_none()) {
        call = match_.take(call->operands[0].slot, {"clamp"});
        if (call == nullptr || !call->operands[2].is_none()) return std::nullopt;
      }
      if (!call->operands[1].is_number(0)) return std::nullopt;
      curve_ = "relu6";
    }
    const std::optional<Polynomial> argument = polynomial_of(call->operands[0]);
    if (!argument) return std::nullopt;
    argument_ = argument->plain;
    return Polynomial{{}, {1}};
  }

  Match match_;
  Slot x_;
  size_t steps_ = 0;
  std::string_view curve_;
  Polynomial::Terms argument_{};
};

// Any value within reach of the root may be x.
std::vector<Slot> possible_arguments(const Editor& editor, const Node& root) {
  std::vector<Slot> slots{root.result()};
  for (size_t i = 0; i < slots.size() && i < ActivationReader::kMostSteps / 2; ++i) {
    const Node* const call = editor.producer(slots[i]);
    if (call == nullptr || !call->op->unsafe_entry().elementwise) continue;
    for (const Operand& operand : call->operands) {
      if (editor.dtype(operand.slot) == editor.dtype(root.result()) &&
          std::ranges::count(slots, operand.slot) == 0)
        slots.push_back(operand.slot);
    }
  }
  slots.erase(slots.begin());
  return slots;
}

}  // namespace

Slot take_quick_gelu(Editor& editor, Match& match, const Node& root) {
  for (const Slot x : possible_arguments(editor, root)) {
    ActivationReader reader(editor, root, x);
    const KnownActivation* const known = reader.read(root.result());
    if (known == nullptr || std::string_view(known->op) != kQuickGelu) continue;
    match = reader.match();
    return x;
  }
  return kNoSlot;
}

void recognise_activations(Draft& draft) {
  Editor::run(draft, [](Editor& editor, const Node& root) {
    if (!is_call(root, {"add", "div", "mul"}) || !isFloatingType(editor.dtype(root.result())))
      return;
    for (const Slot x : possible_arguments(editor, root)) {
      ActivationReader reader(editor, root, x);
      const KnownActivation* const known = reader.read(root.result());
      if (known == nullptr || std::string_view(known->op) == kQuickGelu ||
          !reader.match().is_closed())
        continue;
      Node call = call_of(known->op, {use(x)});
      if (known->approximation != nullptr) call.operands[1] = {known->approximation};
      const auto is_power = [](const Node* part) { return is_one_of(*part, {"pow"}); };
      if (editor.target().narrow && editor.dtype(x) == kFloat &&
          std::ranges::any_of(reader.match().parts(), is_power))
        call.autocast = kFloat;  // As the power would have made it.
      return reader.match().replace(std::move(call));
    }
  });
}

}  // namespace at::inline sconce::program
