#include <sraudit/request/arithmetic_options.hpp>

#include <fmt/format.h>
#include <sraudit/adapters/formula.hpp>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/request/values.hpp>

namespace sraudit {

std::vector<Option> arithmetic_options() {
  // clang-format off
  return {
    {"--op", "OP", "cast (default), add, sub, mul, div, sqrt, fma or axpy (both x * x2 + x3), quantise or block"},
    {"--from2", "FORMAT", "The format of an operation's second operand, x2 (that of --from)"},
    {"--from3", "FORMAT", "The same for x3"},
    {"--intermediate", "FORMAT", "Declare a rounding to this format first; :product, :aligned, :sticky... say where and how"},
    {"--sum-length", "N", "The steps of the sums in `accumulation` (4096); a cast is summed only if it is given"},
    {"--at2", "X", "With --at: the second operand"},
    {"--at3", "X", "With --at: the third operand"},
  };
  // clang-format on
}

void read_arithmetic(const Arguments& arguments, AuditRequest& request) {
  auto& [kernel, options] = request;
  const Op op = kernel.shape.op;
  const auto refuse = [&](const std::string& option) {
    if (arguments.find(option)) throw InputError(fmt::format("--op {} has no use for {}", name_of(op), option));
  };
  for (std::size_t i = 1; i < operand_names.size(); ++i) {
    const std::string from = fmt::format("--from{}", i + 1);
    const std::string at = fmt::format("--at{}", i + 1);
    if (i >= arity(op)) {
      refuse(from), refuse(at);
      continue;
    }
    const Format format = arguments.find(from) ? parse_format(arguments[from]) : kernel.from;
    kernel.shape.operands.push_back({std::string(operand_names.at(i)), format});
    if (options.at.has_value() != arguments.find(at).has_value())
      throw InputError(fmt::format("--at and {} go together: give every operand of {}", at, formula_text(op)));
    if (options.at) options.at_operands.push_back(input_code(arguments, at, format));
  }
  if (op >= Op::quantise) refuse("--intermediate");
  if (op != Op::cast && !is_additive(op)) refuse("--sum-length");
  if (const auto given = arguments.find("--intermediate")) {
    std::string text = lower_case(*given);
    options.contract.intermediate_how = FirstRounding::take_words(text);
    options.contract.intermediate = parse_format(text);
  }
  options.sum_length = whole_number(arguments, "--sum-length", 2);
}

}  // namespace sraudit
