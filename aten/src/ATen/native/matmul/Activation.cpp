#include <ATen/native/matmul/Activation.h>

#include <ATen/math/Functors.h>
#include <ATen/native/elementwise/Elementwise.h>

#include <fmt/ranges.h>

#include <type_traits>
#include <unordered_map>

namespace at::inline sconce::native {
namespace {

template <class Functor>
constexpr bool can_activate() {
  if constexpr ((Functor::kRules & math::kOnFloats) == 0 || std::is_same_v<Functor, math::Copy>) {
    return false;
  } else {
    return std::is_same_v<decltype(&Functor::template apply<float>), float (*)(float)>;
  }
}

#define SCONCE_CAN_ACTIVATE(Name) can_activate<math::Name>(),
constexpr bool kCanActivate[] = {SCONCE_FOR_EACH_FUNCTOR(SCONCE_CAN_ACTIVATE)};

std::string in_snake_case(std::string_view name) {
  std::string snake;
  for (const char letter : name) {
    const bool is_capital = letter >= 'A' && letter <= 'Z';
    if (is_capital && !snake.empty()) snake += '_';
    snake += is_capital ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return snake;
}

Expression applying(FunctorId functor, ScalarType compute) {
  using Value = Expression::Value;
  return {{{{functor, compute, compute, compute}, {Value{Value::kInput, 0}}}}, {{Value::kStep, 0}}};
}

struct Activations {
  struct Forms {
    std::string name;
    Expression of_float, of_double, of_long;
  };

  static const Activations& get() {
    static const Activations& activations = *new Activations;
    return activations;
  }

  Activations() {
    for (size_t i = 0; i < std::size(kCanActivate); ++i) {
      if (!kCanActivate[i]) continue;
      const auto functor = static_cast<FunctorId>(i);
      by_functor[i] = {in_snake_case(functor_info(functor).name), applying(functor, kFloat),
                       applying(functor, kDouble), applying(functor, kLong)};
      names.push_back(by_functor[i].name);
      by_name.emplace(names.back(), functor);
    }
  }

  Forms by_functor[std::size(kCanActivate)];
  std::vector<std::string_view> names;
  std::unordered_map<std::string_view, FunctorId> by_name;
};

}  // namespace

const Expression* activation_of(FunctorId functor, ScalarType dtype) {
  const auto index = static_cast<size_t>(functor);
  TORCH_INTERNAL_ASSERT(kCanActivate[index], functor_info(functor).name, " is no activation");
  const Activations::Forms& forms = Activations::get().by_functor[index];
  if (isFloatingType(dtype)) return dtype == kDouble ? &forms.of_double : &forms.of_float;
  TORCH_CHECK((functor_info(functor).rules & math::kOnIntegers) != 0, forms.name,
              " needs a floating-point dtype, not ", dtype);
  return &forms.of_long;
}

const Expression* parse_activation(std::string_view name, ScalarType dtype) {
  if (name == "none") return nullptr;
  const Activations& activations = Activations::get();
  const auto found = activations.by_name.find(name);
  TORCH_CHECK_VALUE(found != activations.by_name.end(), "there is no activation '", name,
                    "'; it must be none, or one of ",
                    fmt::format("{}", fmt::join(activations.names, ", ")));
  return activation_of(found->second, dtype);
}

void activate_(const Tensor& tensor, const Expression* activation) {
  if (activation == nullptr) return;
  for (const Expression::Step& step : activation->steps)
    elementwise(step.computation, in_place(tensor), Operand(tensor));
}

}  // namespace at::inline sconce::native
