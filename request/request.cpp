#include <sraudit/request/request.hpp>

#include <fmt/ranges.h>
#include <sraudit/adapters/formula.hpp>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/request/option_table.hpp>
#include <sraudit/request/parser.hpp>
#include <sraudit/request/scalar_types.hpp>
#include <sraudit/request/scheme.hpp>
#include <sraudit/request/values.hpp>

namespace sraudit {
namespace {

using Topic = OptionSpec::Topic;

std::vector<Option> options_on(std::initializer_list<Topic> topics) {
  std::vector<Option> options;
  for (const OptionSpec& spec : option_table()) {
    if (std::ranges::count(topics, spec.topic) > 0) options.push_back(spec.option);
  }
  return options;
}

void read_fields(const Arguments& arguments, AuditRequest& request) {
  for (const OptionSpec& spec : option_table()) {
    const std::string name = typed_name(spec.option);
    if (spec.field.read && arguments.find(name)) spec.field.read(arguments, name, request);
  }
}

/// --from2, --at2 and their kin, once the operation is known.
void read_operands(const Arguments& arguments, AuditRequest& request) {
  auto& [kernel, options] = request;
  const Op op = kernel.shape.op;
  for (std::size_t i = 1; i < operand_names.size(); ++i) {
    const std::string from = fmt::format("--from{}", i + 1);
    const std::string at = fmt::format("--at{}", i + 1);
    if (i >= arity(op)) {
      for (const std::string& option : {from, at})
        require(!arguments.find(option), fmt::format("--op {} has no use for {}", name_of(op), option));
      continue;
    }
    const Format format = arguments.find(from) ? parse_format(arguments[from]) : kernel.from;
    kernel.shape.operands.push_back({std::string(operand_names.at(i)), format});
    if (options.at.has_value() != arguments.find(at).has_value())
      throw InputError(fmt::format("--at and {} go together: give every operand of {}", at, formula_text(op)));
    if (options.at) options.at_operands.push_back(input_code(arguments, at, format));
  }
}

/// Under `--expect unbiased`, what speaks of single results has no effect.
void require_of_mean(const Options& options, const Shape& shape) {
  static constexpr std::array kept{"--tolerance",    "--mean-tolerance", "--range",         "--range2", "--range3",
                                   "--result-range", "--reserved-bits",  "--contract-name", "--alpha",  "--effort",
                                   "--seed",         "--budget",         "--longest",       "--threads"};
  require(
      shape.op < Op::quantise,
      "--expect unbiased is for casts and operations: give audit_unbiased a quantiser that scales its results back");
  require(options.effort <= Effort::standard,
          "--expect unbiased is sampled: use --effort quick or standard, or a --budget");
  for (const OptionSpec& spec : option_table()) {
    const std::string name = typed_name(spec.option);
    if (spec.topic != Topic::kernel && std::ranges::count(kept, name) == 0 && spec.field.is_set &&
        spec.field.is_set(options))
      throw NoEffect(name, "--expect unbiased judges only the mean");
  }
}

}  // namespace

std::vector<Option> audit_options() {
  std::vector<Option> options =
      options_on({Topic::kernel, Topic::signature, Topic::contract, Topic::run, Topic::arithmetic, Topic::quantiser});
  // A Python kernel may tell its formats, so `audit_request` asks for them.
  for (Option& option : options) {
    if (option.name[0] == '-' && option.use == Option::Use::required) option.use = Option::Use::optional;
  }
  return options;
}

std::vector<Option> capture_options() {
  std::vector<Option> options =
      joined({{{"--op", "OP", "Only cast"}}, options_on({Topic::signature, Topic::contract})});
  // Each row has one result.
  std::erase_if(options, [](const Option& option) { return typed_name(option) == "--pack"; });
  return options;
}

std::vector<Option> contract_options() { return options_on({Topic::contract, Topic::arithmetic, Topic::quantiser}); }

std::vector<Option> joined(std::initializer_list<std::vector<Option>> groups) {
  std::vector<Option> all;
  for (const std::vector<Option>& group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

Code input_code(const Arguments& arguments, const std::string& option, const Format& from) {
  const std::string text = lower_case(arguments[option]);
  if (text.starts_with("0x") && text.find('p') == std::string::npos) return *whole_number(arguments, option);
  if (text == "nan" && from.has_nan()) return from.quiet_nan();
  if ((text == "inf" || text == "-inf") && from.has_infinity) return from.infinity(text == "-inf");
  const Rational value = *number(arguments, option);
  const bool negative = text.starts_with('-') && (value != 0 || from.is_signed());
  Wide rank = from.floor_rank(value.abs());
  if (rank <= from.largest_rank(negative)) {
    const auto below = static_cast<Rank>(rank);
    const Rational excess = value.abs() - from.magnitude(below);
    const Rational half_gap = Rational::power_of_two(from.dyadic(below).exponent - 1);
    if (excess > half_gap || (excess == half_gap && below % 2 == 1)) ++rank;
  }
  if (rank > from.largest_rank(negative) || (negative && !from.is_signed()) || (rank == 0 && !from.has_zero))
    throw InputError(fmt::format("{} {} is outside the range of {}", option, text, from.name));
  return from.encode(negative, static_cast<Rank>(rank));
}

void require_applicable(const Options& options, const Shape& shape, const Arguments& given) {
  if (options.contract.is_mean_only) require_of_mean(options, shape);
  constexpr std::array kind_names{"a plain cast", "an operation", "--op quantise", "a block quantiser"};
  const bool is_plain = shape.op == Op::cast && !options.contract.intermediate;
  const unsigned kind = shape.op == Op::block ? 3 : shape.op == Op::quantise ? 2 : is_plain ? 0 : 1;
  for (const OptionSpec& spec : option_table()) {
    const std::string name = typed_name(spec.option);
    if ((spec.kinds >> kind & 1) != 0 ||
        !(spec.field.is_set ? spec.field.is_set(options) : given.find(name).has_value()))
      continue;
    std::vector<std::string_view> others;
    for (unsigned other = 0; other < kind_names.size(); ++other) {
      if ((spec.kinds >> other & 1) != 0) others.emplace_back(kind_names.at(other));
    }
    const std::string why =
        fmt::format("this is {}, and the option is for {}", kind_names.at(kind), fmt::join(others, " or "));
    if (spec.is_demand) throw InputError(fmt::format("{}: leave out {}", why, name));
    throw NoEffect(name, why);
  }
}

AuditRequest audit_request(const Arguments& arguments, bool is_python) {
  AuditRequest request{{.output = is_python ? Output::value : Output::code}, {.command = arguments.command}};
  for (const std::string option : {"--from", "--to"})
    require(arguments.name != "audit" || arguments.find(option), option + " is required (see 'sraudit audit --help')");
  if (is_python) request.kernel.shape.tensors.kind = Tensors::Kind::any;
  read_fields(arguments, request);
  auto& [kernel, options] = request;
  kernel.seed = options.seed;
  kernel.in_place = options.in_place;
  if (!is_python && kernel.randomness && kernel.randomness->carrier != Randomness::Carrier::integer)
    throw InputError(fmt::format("--random {} is for a Python kernel: use --random seed", kernel.randomness->name()));
  if (is_python) {
    require(!kernel.scalar, "a Python kernel takes arrays: drop --scalar, and wrap it in numpy.vectorize");
    require(options.threads <= 1, "a Python kernel runs on one thread: drop --threads");
    options.threads = 1;
  }
  require(is_python || !arguments.find("--array"), "--array is for a Python kernel, named as path/file.py:function");
  read_operands(arguments, request);
  read_scheme(arguments, kernel);
  require_applicable(options, kernel.shape, arguments);
  read_scalar_types(arguments, kernel);
  return request;
}

UnbiasedOptions unbiased_options(const Arguments& arguments) {
  AuditRequest request;
  read_fields(arguments, request);
  const Options& read = request.options;
  const auto& tolerance = read.contract.tolerance;
  return {read.effort, read.alpha, read.seed, read.budget,
          tolerance ? std::optional(tolerance->to_double()) : std::nullopt};
}

OptimizerOptions optimizer_options(const Arguments& arguments) {
  OptimizerOptions options{.command = arguments.command};
  if (const auto alpha = number(arguments, "--alpha")) options.alpha = alpha->to_double();
  if (const auto tolerance = number(arguments, "--tolerance")) options.tolerance = tolerance->to_double();
  options.seed = whole_number(arguments, "--seed").value_or(options.seed);
  options.steps = whole_number(arguments, "--steps").value_or(options.steps);
  return options;
}

void declare(const std::string& flags, AuditRequest& request) {
  std::vector<std::string> words{"audit", "-"};
  std::ranges::move(words_in(flags), std::back_inserter(words));
  Arguments arguments = parse(words);
  // The parser needs a kernel.
  std::erase_if(arguments.values, [](const auto& entry) { return entry.second == "-"; });
  read_fields(arguments, request);
}

}  // namespace sraudit
