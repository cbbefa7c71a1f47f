#pragma once

#include <sraudit/adapters/kernel.hpp>
#include <sraudit/oracle/exact.hpp>

/// What the arithmetic operations compute, exactly or with a step rounded first.
namespace sraudit {

/// The codes of x, x2 and x3. Those that an operation lacks are 0.
using Operands = std::array<Code, 3>;
using Values = std::array<Exact, 3>;

inline constexpr std::array<std::string_view, 3> operand_names{"x", "x2", "x3"};

constexpr bool is_fused(Op op) { return op == Op::fma || op == Op::axpy; }
constexpr bool is_additive(Op op) { return op == Op::add || op == Op::sub || is_fused(op); }
constexpr std::size_t arity(Op op) { return is_fused(op) ? 3 : op >= Op::add && op <= Op::div ? 2 : 1; }

/// "x * x2 + x3".
std::string_view formula_text(Op op);

inline const Format& operand_format(const Signature& signature, std::size_t operand) {
  return operand == 0 ? signature.from : signature.shape.operands.at(operand - 1).format;
}

Values values_of(const Signature& signature, const Operands& codes);

/// A deterministic rounding that comes before the stochastic one.
struct FirstRounding {
  /// `aligned` is the addends, on the grid that the larger one has in the format. `reciprocal` is 1 / x2, which x
  /// is then multiplied by.
  enum Step : unsigned { x = 1, x2 = 2, x3 = 4, operands = 7, product = 8, aligned = 16, result = 32, reciprocal = 64 };
  /// `floor` truncates in two's complement, which differs from `truncate` only for an addend that is subtracted.
  /// `ignore` drops an aligned addend that lies wholly below the grid, and leaves any other exact.
  enum class Mode { nearest, sticky, truncate, ties_away, floor, ignore };

  /// The steps that are rounded. With none, the operation is exact.
  unsigned steps = 0;
  Mode mode = Mode::nearest;
  Format format;

  /// All the steps that an operation has.
  static unsigned steps_of(Op op);

  /// Takes words such as ":product:sticky" off the end of a text, and returns them without the first colon.
  static std::string take_words(std::string& text);
  /// `words` are those, and may name no step. Throws InputError if the operation lacks a step.
  static FirstRounding parse(const Format& format, std::string words, Op op);

  /// "binary32:product:truncate".
  std::string name(bool with_steps) const;
  /// Completes "the kernel ...".
  std::string describe(Op op) const;
};

/// A format of that precision, whose range sets no limit.
Format with_precision(int precision);
/// Whether a format is known only by its fields, as those are.
bool is_bare_precision(const Format& format);

/// The two terms of an additive operation.
std::array<Exact, 2> addends(Op op, const Values& values);

/// The value that is then rounded stochastically.
Exact evaluate(Op op, const Values& values);
Exact evaluate(Op op, const Values& values, const FirstRounding& first);

/// Code mostly rounds to a 16-bit format from a binary32 result, and beside a tie that gives another value than one
/// rounding does. Whether it does so here, where a first rounding therefore has two right answers.
bool depends_on_route(Op op, const Values& values, const FirstRounding& first);

}  // namespace sraudit
