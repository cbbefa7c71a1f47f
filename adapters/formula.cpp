#include <sraudit/adapters/formula.hpp>

#include <fmt/ranges.h>
#include <algorithm>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit {
namespace {

using Mode = FirstRounding::Mode;

struct StepName {
  std::string_view word;
  unsigned steps;
};

constexpr std::array<StepName, 8> step_names{{{"operands", FirstRounding::operands},
                                              {"x", FirstRounding::x},
                                              {"x2", FirstRounding::x2},
                                              {"x3", FirstRounding::x3},
                                              {"reciprocal", FirstRounding::reciprocal},
                                              {"product", FirstRounding::product},
                                              {"aligned", FirstRounding::aligned},
                                              {"result", FirstRounding::result}}};

/// In the order of Mode.
constexpr std::array<std::string_view, 6> mode_names{"nearest", "sticky", "truncate", "ties-away", "floor", "ignore"};
constexpr std::array mode_rules{Rule::even, Rule::sticky, Rule::fastest, Rule::fast, Rule::fastest, Rule::fastest};

std::vector<std::string_view> words_of(unsigned steps) {
  std::vector<std::string_view> words;
  for (const auto& [word, own] : step_names) {
    if ((steps & own) == own) words.push_back(word), steps &= ~own;
  }
  return words;
}

std::string describe_step(std::string_view word, Op op) {
  if (word == "operands") return arity(op) == 1 ? "x" : "the operands";
  if (word == "product") return "the product x * x2";
  if (word == "reciprocal") return "the reciprocal 1 / x2";
  if (word == "aligned") return "the aligned addend";
  if (word != "result") return std::string(word);
  if (op == Op::cast) return "the input";
  return op == Op::mul ? "the product" : op == Op::div ? "the quotient" : op == Op::sqrt ? "the root" : "the sum";
}

/// Each step is rounded to `route` on the way, if there is one.
Exact evaluate_by(const Format* route, Op op, Values values, const FirstRounding& first) {
  const Rule rule = mode_rules.at(static_cast<std::size_t>(first.mode));
  const auto step = [&](unsigned which, const Exact& value) {
    if ((first.steps & which) == 0) return value;
    return rounded(route == nullptr ? value : rounded(value, *route, rule), first.format, rule);
  };
  for (std::size_t i = 0; i < arity(op); ++i) values[i] = step(1U << i, values[i]);
  if ((first.steps & FirstRounding::reciprocal) != 0) {
    values[1] = step(FirstRounding::reciprocal, quotient(exact_one, values[1]));
    op = Op::mul;
  }
  if (!is_additive(op)) return step(FirstRounding::result, evaluate(op, values));

  auto [left, right] = addends(op, values);
  left = step(FirstRounding::product, left);
  if ((first.steps & FirstRounding::aligned) != 0 && left.is_regular() && right.is_regular()) {
    if (left.binade() < right.binade()) std::swap(left, right);
    const int quantum = first.format.gap_exponent(left.binade());
    if (first.mode == Mode::ignore) return right.binade() < quantum ? left : sum(left, right);
    left = rounded(left, quantum, rule);
    right =
        rounded(right, quantum, first.mode == Mode::floor && left.negative != right.negative ? Rule::ceiling : rule);
  }
  return step(FirstRounding::result, sum(left, right));
}

}  // namespace

std::string_view formula_text(Op op) {
  return std::array{"x", "x + x2", "x - x2", "x * x2", "x / x2", "x * x2 + x3", "sqrt(x)", "x * x2 + x3"}.at(
      static_cast<std::size_t>(op));
}

Values values_of(const Signature& signature, const Operands& codes) {
  const auto value = [&](std::size_t i) {
    return i < arity(signature.shape.op) ? Exact::of(operand_format(signature, i), codes[i]) : Exact{};
  };
  return {value(0), value(1), value(2)};
}

unsigned FirstRounding::steps_of(Op op) {
  return static_cast<unsigned>(low_mask(static_cast<int>(arity(op)))) | result | (is_fused(op) ? product : 0U) |
         (is_additive(op) ? aligned : 0U) | (op == Op::div ? reciprocal : 0U);
}

std::string FirstRounding::take_words(std::string& text) {
  std::size_t end = text.size();
  for (std::size_t colon = 0; end > 0 && (colon = text.rfind(':', end - 1)) != std::string::npos; end = colon) {
    const std::string word = text.substr(colon + 1, end - colon - 1);
    if (std::ranges::count(mode_names, word) + std::ranges::count(step_names, word, &StepName::word) == 0) break;
  }
  std::string words = text.substr(std::min(end + 1, text.size()));
  text.resize(end);
  return words;
}

FirstRounding FirstRounding::parse(const Format& format, std::string words, Op op) {
  FirstRounding first{.format = format};
  words = ":" + words + ":";
  const auto has = [&](std::string_view word) { return words.find(fmt::format(":{}:", word)) != std::string::npos; };
  for (const auto& [word, own] : step_names) {
    if (!has(word)) continue;
    if ((own & steps_of(op)) == 0)
      throw InputError(fmt::format("--intermediate: {} has no step '{}' to round", formula_text(op), word));
    first.steps |= own;
  }
  if (std::ranges::count_if(mode_names, has) > 1)
    throw InputError(fmt::format("--intermediate takes just one of {}", fmt::join(mode_names, ", ")));
  if (const auto* named = std::ranges::find_if(mode_names, has); named != mode_names.end())
    first.mode = static_cast<Mode>(named - mode_names.begin());
  if (first.mode == Mode::ignore && first.steps != aligned)
    throw InputError("--intermediate: only an addend can be ignored: write FORMAT:aligned:ignore");
  return first;
}

std::string FirstRounding::name(bool with_steps) const {
  std::vector<std::string_view> words = words_of(with_steps ? steps : 0);
  words.insert(words.begin(), format.name);
  if (mode != Mode::nearest) words.push_back(mode_names.at(static_cast<std::size_t>(mode)));
  return fmt::format("{}", fmt::join(words, ":"));
}

std::string FirstRounding::describe(Op op) const {
  if (mode == Mode::ignore)
    return fmt::format("ignores an addend that lies {} or more binades below the other", format.precision());
  std::vector<std::string> what;
  for (const std::string_view word : words_of(steps)) what.push_back(describe_step(word, op));
  const std::string bits = fmt::format("{} bits", format.precision());
  return fmt::format("first {} {} to {}{}", mode == Mode::truncate || mode == Mode::floor ? "truncates" : "rounds",
                     fmt::join(what, " and "),
                     is_bare_precision(format) ? bits : fmt::format("{} ({})", format.name, bits),
                     std::array{", to nearest", ", the last one a sticky bit", "", ", to nearest with ties away",
                                ", in two's complement"}
                         .at(static_cast<std::size_t>(mode)));
}

Format with_precision(int precision) {
  const int exponent_bits = std::min(15, 64 - precision);
  return {fmt::format("float:e={},m={}", exponent_bits, precision - 1),
          exponent_bits + precision,
          precision - 1,
          3 - (1 << (exponent_bits - 1)) - precision,
          Sign::magnitude,
          Nan::ieee,
          true};
}

bool is_bare_precision(const Format& format) { return format.name.starts_with("float:"); }

std::array<Exact, 2> addends(Op op, const Values& values) {
  if (is_fused(op)) return {product(values[0], values[1]), values[2]};
  return {values[0], op == Op::sub ? -values[1] : values[1]};
}

Exact evaluate(Op op, const Values& values) {
  if (op == Op::mul) return product(values[0], values[1]);
  if (op == Op::div) return quotient(values[0], values[1]);
  if (op == Op::sqrt) return square_root(values[0]);
  if (!is_additive(op)) return values[0];
  const auto [left, right] = addends(op, values);
  return sum(left, right);
}

Exact evaluate(Op op, const Values& values, const FirstRounding& first) {
  return first.steps == 0 ? evaluate(op, values) : evaluate_by(nullptr, op, values, first);
}

bool depends_on_route(Op op, const Values& values, const FirstRounding& first) {
  static const Format binary32 = parse_format("binary32");
  if (first.steps == 0 || first.mode != Mode::nearest || first.format.bits > 16) return false;
  return evaluate_by(&binary32, op, values, first) != evaluate_by(nullptr, op, values, first);
}

}  // namespace sraudit
