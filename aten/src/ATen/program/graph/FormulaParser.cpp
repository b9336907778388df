#include <ATen/program/graph/Formula.h>
#include <ATen/program/graph/Refuse.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

namespace at::inline sconce::program {

// Climbs Python's precedences. Each method leaves its term last, and returns its place.
class FormulaParser {
 public:
  using Numbering = std::function<size_t(const Reference&)>;

  FormulaParser(Formula& formula, std::string_view text, const Numbering& number_variable)
      : formula_(formula), text_(text), rest_(text), number_variable_(number_variable) {}

  void parse() {
    if (text_.size() > Formula::kMaxLength) fail("is longer than ", Formula::kMaxLength, " bytes");
    expression(0);
    skip_spaces();
    if (!rest_.empty()) unexpected();
  }

 private:
  using Term = Formula::Term;
  using enum Arithmetic;

  struct Infix {
    std::string_view sign;
    int precedence;
    Arithmetic function;
  };
  static constexpr int kNotPrecedence = 3;
  static constexpr int kSignPrecedence = 11;
  // A sign comes before those that it starts with.
  static constexpr std::array<Infix, 20> kInfixes{
      {{"or", 1, Or},          {"and", 2, And},
       {"<<", 8, ShiftLeft},   {">>", 8, ShiftRight},
       {"==", 4, Equal},       {"!=", 4, NotEqual},
       {"<=", 4, LessOrEqual}, {">=", 4, GreaterOrEqual},
       {"<", 4, Less},         {">", 4, Greater},
       {"|", 5, Or},           {"^", 6, Xor},
       {"&", 7, And},          {"+", 9, Add},
       {"-", 9, Subtract},     {"**", 12, Power},
       {"*", 10, Multiply},    {"//", 10, FloorDivide},
       {"/", 10, Divide},      {"%", 10, Modulo}}};

  template <class... Reason>
  [[noreturn]] void fail(const Reason&... reason) const {
    refuse("the expression ", excerpt(text_), " ", reason...);
  }
  [[noreturn]] void unexpected() const {
    fail("makes no sense at column ", text_.size() - rest_.size() + 1);
  }

  static bool in_word(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || (c & 0x80) != 0;
  }
  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size())); }
  bool sees(std::string_view token) {
    skip_spaces();
    return rest_.starts_with(token) &&
           !(in_word(token.back()) && rest_.size() > token.size() && in_word(rest_[token.size()]));
  }
  bool takes(std::string_view token) {
    if (!sees(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  void expect(std::string_view token) {
    if (!takes(token)) unexpected();
  }
  std::string cut(size_t length) {
    std::string front(rest_.substr(0, length));
    rest_.remove_prefix(length);
    return front;
  }
  std::string word() {
    skip_spaces();
    const auto length =
        static_cast<size_t>(std::ranges::find_if_not(rest_, in_word) - rest_.begin());
    if (length == 0) unexpected();
    return cut(length);
  }
  bool sees_quote() { return sees("'") || sees("\""); }
  std::string quoted() {
    const size_t end = sees_quote() ? rest_.find(rest_[0], 1) : std::string_view::npos;
    if (end == std::string_view::npos) unexpected();
    return cut(end + 1).substr(1, end - 1);
  }

  size_t add(Term term) {
    for (const size_t operand : term.operands)
      term.depth = std::max(term.depth, formula_.terms_[operand].depth + 1);
    if (term.depth > Formula::kMaxDepth) too_deep();
    formula_.terms_.push_back(std::move(term));
    return formula_.terms_.size() - 1;
  }
  [[noreturn]] void too_deep() const { fail("nests more than ", Formula::kMaxDepth, " deep"); }
  size_t constant(const Scalar& value) {
    return add({.kind = Term::Kind::Number, .number = value});
  }
  size_t call(Arithmetic function, std::string_view name, std::vector<size_t> operands) {
    if (!takes_operands(function, operands.size()))
      fail("gives ", excerpt(name), " ", operands.size(), " operands");
    return add({.kind = Term::Kind::Call,
                .function = function,
                .name = std::string(name),
                .operands = std::move(operands)});
  }
  size_t variable(const Reference& reference) {
    const size_t number = number_variable_(reference);
    formula_.variables_.push_back(number);
    return add({.kind = Term::Kind::Variable, .variable = number});
  }

  size_t expression(int weakest) {
    if (++depth_ > Formula::kMaxDepth) too_deep();
    size_t left = prefixed();
    while (true) {
      const auto* infix =
          std::ranges::find_if(kInfixes, [&](const Infix& i) { return sees(i.sign); });
      if (infix == kInfixes.end() || infix->precedence < weakest) break;
      expect(infix->sign);
      const size_t right =
          expression(infix->function == Power ? kSignPrecedence : infix->precedence + 1);
      left = call(infix->function, infix->sign, {left, right});
    }
    if (weakest == 0 && takes("if")) {
      const size_t condition = expression(1);
      expect("else");
      left = call(Choose, "ite", {condition, left, expression(0)});
    }
    --depth_;
    return left;
  }

  size_t prefixed() {
    if (takes("not")) return call(Not, "not", {expression(kNotPrecedence)});
    if (takes("-")) return call(Negate, "-", {expression(kSignPrecedence)});
    if (takes("+")) return expression(kSignPrecedence);
    if (takes("(")) {
      const size_t inner = expression(0);
      expect(")");
      return inner;
    }
    if (sees_quote()) return constant(number_in(quoted()));  // Float('1.5')
    if (!rest_.empty() && std::isdigit(static_cast<unsigned char>(rest_[0])) != 0) {
      double real = 0;
      const char* const end = std::from_chars(rest_.data(), rest_.data() + rest_.size(), real).ptr;
      return constant(number_in(cut(end - rest_.data())));
    }
    return named();
  }

  Scalar number_in(const std::string& digits) const {
    const char* const end = digits.data() + digits.size();
    const auto parses = [&](auto& value) {
      const auto [stop, error] = std::from_chars(digits.data(), end, value);
      return stop == end && error == std::errc();
    };
    if (int64_t integer = 0; parses(integer)) return integer;
    if (double real = 0; parses(real)) return real;
    unexpected();
  }

  size_t named() {
    std::string name = word();
    if ((name == "L" || name == "G") && sees("[")) return source(name);
    while (takes(".")) name += '.' + word();
    if (name == "True" || name == "False") return constant(name == "True");
    if (name == "math.inf" || name == "oo" || name == "int_oo")
      return constant(std::numeric_limits<double>::infinity());
    expect("(");
    const std::optional<std::string> symbol =
        name == "Symbol" ? std::optional(quoted()) : std::nullopt;
    std::vector<size_t> operands;
    if (!symbol) operands.push_back(expression(0));
    while (takes(",")) {
      if (!skips_keyword()) operands.push_back(expression(0));
    }
    expect(")");
    if (symbol) return variable({Reference::Kind::Symbol, {*symbol}});
    const std::optional<Arithmetic> function = find_arithmetic(name);
    if (!function) fail("calls the unknown function ", excerpt(name));
    return call(*function, name, std::move(operands));
  }

  // "positive=True" or "precision=53", which change no value.
  bool skips_keyword() {
    skip_spaces();
    const std::string_view after(std::ranges::find_if_not(rest_, in_word), rest_.end());
    if (!after.starts_with('=') || after.starts_with("==")) return false;
    rest_ = after.substr(1);
    word();
    return true;
  }

  size_t source(const std::string& root) {
    Reference reference{Reference::Kind::Value, {root}};
    while (sees("[") || sees(".")) {
      if (takes("[")) {
        const std::string sign = takes("-") ? "-" : "";
        reference.path.push_back(sees_quote() ? quoted() : sign + word());
        expect("]");
        continue;
      }
      expect(".");
      const std::string attribute = word();
      if (!takes("(")) {
        reference.path.push_back(attribute);
        continue;
      }
      expect(")");
      if (attribute != "size" && attribute != "stride" && attribute != "storage_offset")
        fail("calls the unknown method ", excerpt(attribute));
      reference.kind = attribute == "size" ? Reference::Kind::Size : Reference::Kind::Layout;
      if (attribute == "storage_offset") break;
      expect("[");
      const Scalar dim = number_in(word());
      if (dim.isFloatingPoint()) unexpected();
      reference.dim = dim.toLong();
      expect("]");
      break;
    }
    return variable(reference);
  }

  Formula& formula_;
  std::string_view text_;
  std::string_view rest_;
  const Numbering& number_variable_;
  int depth_ = 0;
};

Formula::Formula(std::string_view text,
                 const std::function<size_t(const Reference&)>& number_variable) {
  FormulaParser(*this, text, number_variable).parse();
  std::ranges::sort(variables_);
  variables_.erase(std::ranges::unique(variables_).begin(), variables_.end());
}

}  // namespace at::inline sconce::program
