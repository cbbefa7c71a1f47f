#include <sraudit/request/option_table.hpp>

#include <fmt/format.h>
#include <sraudit/adapters/formula.hpp>
#include <sraudit/adapters/quantiser_shape.hpp>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/properties/contract/vendors.hpp>
#include <sraudit/properties/run/workspace.hpp>
#include <sraudit/request/scheme.hpp>
#include <sraudit/request/values.hpp>

namespace sraudit {
namespace {

using Field = OptionSpec::Field;
using Words = std::vector<std::string_view>;

/// The part of a request, or of its options, that has the members of `Owner`.
template <class Owner, class Whole>
auto& owner_in(Whole& whole) {
  if constexpr (std::is_same_v<Whole, const Options> && std::is_same_v<Owner, Contract>) {
    return whole.contract;
  } else if constexpr (std::is_same_v<Whole, const Options>) {
    return whole;
  } else {
    return std::get<Owner&>(std::tie(whole.kernel, whole.kernel.shape, whole.options, whole.options.contract));
  }
}

/// `parse` gives the member's value, or an optional one, from the arguments and the option's name.
template <class T, class Owner, class Parse>
Field into(T Owner::* member, const Parse& parse, Words words = {}) {
  Field field{.words = std::move(words)};
  field.read = [member, parse = std::decay_t<const Parse&>(parse)](const Arguments& given, const std::string& option,
                                                                   AuditRequest& request) {
    const auto value = std::optional(parse(given, option)).value();
    owner_in<Owner>(request).*member = static_cast<T>(value);
  };
  if constexpr (std::is_same_v<Owner, Contract> || std::is_same_v<Owner, Options>)
    field.is_set = [=](const Options& options) { return owner_in<Owner>(options).*member != Owner{}.*member; };
  return field;
}

/// The words are in the order of the enumeration.
template <class Enum, class Member>
Field one_of(Member member, const Words& words) {
  return into(
      member, [=](const Arguments& given, const std::string& option) { return choice<Enum>(given, option, words); },
      words);
}

auto whole_from(std::uint64_t least = 0, std::uint64_t most = ~std::uint64_t{0}) {
  return [=](const Arguments& given, const std::string& option) { return whole_number(given, option, least, most); };
}

bool flag(const Arguments& given, const std::string& option) { return given[option] != "false"; }
std::string text_of(const Arguments& given, const std::string& option) { return given[option]; }
std::string lowered(const Arguments& given, const std::string& option) { return lower_case(given[option]); }
Format format_of(const Arguments& given, const std::string& option) { return parse_format(given[option]); }

Words special_words() { return {"nan", "signed-nan", "inf", "largest", "positive-largest", "zero"}; }

Special special_of(const Arguments& given, const std::string& option) {
  if (lowered(given, option).starts_with("0x")) return {Special::Kind::code, *whole_number(given, option)};
  return {*choice<Special::Kind>(given, option, special_words())};
}

void read_expected(const Arguments& given, const std::string& option, AuditRequest& request) {
  constexpr std::string_view inclusive = ":inclusive";
  Contract& contract = request.options.contract;
  const std::string key = lowered(given, option);
  contract.expect.reset();
  contract.vendor = std::ranges::count(all_vendors(), key, &VendorInfo::name) > 0 ? key : "";
  contract.is_mean_only = key == "unbiased";
  if (key == "ideal" || contract.is_mean_only || !contract.vendor.empty()) return;
  if (key.find(':') == std::string::npos) {
    throw InputError(fmt::format(
        "--expect takes ideal, unbiased, RULE:N as in fastest:16, or a name from 'sraudit list vendors', not '{}'",
        given[option]));
  }
  contract.expect =
      parse_finite_rule(given[option].substr(0, key.ends_with(inclusive) ? key.rfind(inclusive) : key.size()));
  contract.expect->inclusive = key.ends_with(inclusive);
}

void read_unjudged(const Arguments& given, const std::string& option, AuditRequest& request) {
  const std::size_t which =
      *word_among(given, option, {"none", "subnormal", "overflow", "subnormal,overflow", "overflow,subnormal"});
  request.options.contract.skips_subnormal = which == 1 || which > 2;
  request.options.contract.skips_overflow = which >= 2;
}

void read_intermediate(const Arguments& given, const std::string& option, AuditRequest& request) {
  std::string name = lowered(given, option);
  request.options.contract.intermediate_how = FirstRounding::take_words(name);
  request.options.contract.intermediate = parse_format(name);
}

void read_at(const Arguments& given, const std::string& option, AuditRequest& request) {
  request.options.at = input_code(given, option, request.kernel.from);
}

MagnitudeRange range_of(const Arguments& given, const std::string& option) { return parse_range(given[option]); }

Tensors tensors_of(const Arguments& given, const std::string& option) {
  const std::string text = lowered(given, option);
  if (text.empty() || std::isalpha(static_cast<unsigned char>(text[0])) != 0)
    return {*choice<Tensors::Kind>(given, option, {"flat", "any", "matrix"})};
  return {Tensors::Kind::fixed, extents_of(given, option)};
}

unsigned operands_in(const Arguments& given, const std::string& option) {
  unsigned operands = 0;
  for (const std::string& name : split(given[option], ", "))
    operands |= 1U << *word_among({.values = {{option, name}}}, option, {operand_names.begin(), operand_names.end()});
  return operands;
}

Words contract_names() {
  Words names{"ideal", "unbiased"};
  for (const VendorInfo& vendor : all_vendors()) names.push_back(vendor.name);
  return names;
}

Words scale_rule_names() {
  Words names;
  for (const quantiser::ScaleRule& rule : quantiser::scale_rules()) names.push_back(rule.name);
  return names;
}

std::vector<OptionSpec> make_table() {
  using enum OptionSpec::Topic;
  using enum OptionSpec::Kinds;
  using enum Option::Use;
  using Given = const Arguments&;
  using Name = const std::string&;
  constexpr unsigned exact = casts | operations;
  constexpr unsigned quantisers = given_scales | blocks;
  constexpr bool demand = true;
  // clang-format off
  return {
    {kernel, {"KERNEL", "", "path/lib.so:symbol, path/file.py:function, exec:COMMAND, builtin:RULE:N or builtin:NAME", required}, into(&KernelRequest::name, text_of)},
    {kernel, {"--scalar{true}", nullptr, "The function takes one element and returns one; =_Float16, =__bf16 or =codes gives its 16-bit types"}, into(&KernelRequest::scalar, flag, {"_Float16", "__bf16", "codes"}), exact | given_scales, demand},
    {kernel, {"--array", "KIND", "What a Python kernel takes: numpy, torch or jax, or with a device, torch:cuda (inferred)"}, into(&KernelRequest::array, lowered, {"numpy", "torch", "jax"})},
    {kernel, {"--shape", "SHAPE", "any (default in Python), flat, matrix, or the extents of every call, as in 4096x1024"}, into(&Shape::tensors, tensors_of, {"any", "flat", "matrix"})},
    {kernel, {"--in-place", nullptr, "The kernel may overwrite its inputs"}, into(&Options::in_place, flag)},
    {kernel, {"--multiple-of", "N", "Lengths, and a tensor's last extent, are multiples of this (1, or a quantiser's block)"}, into(&Options::multiple_of, whole_from(1, 1 << 16))},
    {kernel, {"--per-call", "OPERANDS", "These operands, as in x2 or x2,x3, are one scalar for the whole call"}, into(&Options::scalar_operands, operands_in), operations},
    {kernel, {"--offset-unit", "N", "The offset counts groups of this many elements, as a Philox counter does (1)"}, into(&Options::offset_unit, whole_from(1, 1 << 12))},
    {kernel, {"--supply-draws", "yes|no", "Count probabilities by answering a Python kernel's calls to its library's samplers (yes)"}, into(&Options::supplies_draws, [](Given given, Name name) { return word_among(given, name, {"no", "yes"}); })},

    {signature, {"--from", "FORMAT", "The format of the inputs (float32 for a Python kernel)", required}, into(&KernelRequest::from, format_of)},
    {signature, {"--to", "FORMAT", "The format that they are rounded to (inferred for a Python kernel)", required}, into(&KernelRequest::to, [](Given given, Name) { return destination_of(given); })},
    {signature, {"--random", "KIND", "bits:N, seed, seed:64, seed+offset or hidden; a Python kernel also takes key or generator, and has it inferred"}, into(&KernelRequest::randomness, [](Given given, Name name) { return Randomness::parse(given[name]); }, {"seed", "hidden", "key", "generator"})},
    {signature, {"--output", "FORM", "code (default), or value for results held in the source format (default in Python)"}, one_of<Output>(&KernelRequest::output, {"code", "value"})},
    {signature, {"--lanes", "N", "One word serves 2, 4, 8, 16 or 32 elements"}, into(&Shape::lanes, [](Given given, Name name) { return 1 << *word_among(given, name, {"1", "2", "4", "8", "16", "32"}); })},
    {signature, {"--pack", "ORDER", "Two 4-bit results share a byte: low-first or high-first"}, one_of<Packing>(&Shape::packing, {"none", "low-first", "high-first"})},

    {contract, {"--expect", "RULE", "ideal (default), unbiased for the mean alone, RULE:N, RULE:N:signed, or a name from 'sraudit list vendors'"}, {.read = read_expected, .words = contract_names()}},
    {contract, {"--layout", "BITS", "Which bits of the word are the rule's: low, high or H:L, then -reversed, -inverted; commas part the slots"}, into(&Contract::layout, lowered, {"low", "high"})},
    {contract, {"--tolerance", "GAPS", "The error in probability that fails (2^-16; equality with --expect RULE:N)"}, into(&Contract::tolerance, number)},
    {contract, {"--mean-tolerance", "GAPS", "The same for a gap's mean error"}, into(&Contract::mean_tolerance, number)},
    {contract, {"--overflow", "POLICY", "saturate, inf or nan; judged only if given"}, one_of<Overflow>(&Contract::overflow, {"saturate", "inf", "nan"})},
    {contract, {"--flush-to-zero{detect}", nullptr, "Declare a flush; =before, =after, =unbounded, =inputs, =gap or =half says which"}, one_of<Flush>(&Contract::flush, {"none", "detect", "before", "after", "unbounded", "inputs", "gap", "half"})},
    {contract, {"--zero-sign", "POLICY", "keep or positive; judged only if given"}, one_of<ZeroSign>(&Contract::zero_sign, {"keep", "positive"})},
    {contract, {"--below-range", "POLICY", "For an unsigned format: saturate or nan (by default either), magnitude or wrap"}, one_of<BelowRange>(&Contract::below_range, {"saturate", "nan", "magnitude", "wrap"})},
    {contract, {"--nan-gives", "RESULT", "nan, signed-nan, inf, largest, positive-largest, zero, or a 0x code"}, into(&Contract::nan_gives, special_of, special_words()), exact, demand},
    {contract, {"--inf-gives", "RESULT", "The same for an infinite input"}, into(&Contract::infinity_gives, special_of, special_words()), exact, demand},
    {contract, {"--top-gap", "POLICY", "Less than a gap past the largest value: reported (default), rounded or overflows"}, one_of<TopGap>(&Contract::top_gap, {"reported", "rounded", "overflows"}), casts, demand},
    {contract, {"--unjudged", "REGIONS", "Leave out subnormal, overflow or subnormal,overflow"}, {read_unjudged, [](const Options& it) { return it.contract.skips_subnormal || it.contract.skips_overflow; }, {"subnormal", "overflow"}}, casts, demand},
    {contract, {"--range", "LO:HI", "Run and judge only the finite inputs of these magnitudes; either end may be left out"}, into(&Contract::range, range_of)},
    {contract, {"--result-range", "LO:HI", "The same for exact results"}, into(&Contract::result_range, range_of), exact},
    {contract, {"--shared-bits", nullptr, "Declare that the slots of a word depend on each other"}, into(&Contract::shares_bits, flag), casts | blocks},
    {contract, {"--reserved-bits", "MASK", "Bits of the word that must stay zero"}, into(&Contract::reserved_bits, whole_from()), casts, demand},
    {contract, {"--dependent-within", "D", "Declare that draws up to D elements apart depend on each other, as an LFSR's or shared lanes' do"}, into(&Contract::dependent_within, whole_from(1))},
    {contract, {"--period", "N", "Declare that the generator repeats after N elements"}, into(&Contract::period, whole_from(2))},
    {contract, {"--contract-name", "TEXT", "What the report calls this contract"}, into(&Contract::name, text_of)},
    {contract, {"--alpha", "P", "The chance that a right kernel fails (1e-6)"}, into(&Options::alpha, [](Given given, Name name) { return number(given, name)->to_double(); })},

    {run, {"--effort", "LEVEL", "quick, standard (default), sweep or complete"}, one_of<Effort>(&Options::effort, {"quick", "standard", "sweep", "complete"})},
    {run, {"--certify", "GAPS", "Draw until the bias is bounded by this"}, into(&Options::certify, number)},
    {run, {"--seed", "S", "Chooses the probes (1)"}, into(&Options::seed, whole_from())},
    {run, {"--budget", "N", "The most evaluations to make, such as 2^30"}, into(&Options::budget, whole_from(1))},
    {run, {"--longest", "N", "The most elements in a call (2^26, or what the budget, the memory and the kernel's speed allow)"}, into(&Options::longest, whole_from(1))},
    {run, {"--threads", "T", "Default: every core with --random bits:N, otherwise one; always one in Python", incidental}, into(&Options::threads, whole_from(1, Workspace::most_threads))},
    {run, {"--checkpoint", "FILE", "Save a sweep's or an enumeration's progress here, and resume from it", incidental}, {}, casts | quantisers},
    {run, {"--timeout", "SECONDS", "How long a call may stall before it counts as a hang (10)"}},
    {run, {"--at", "X", "Audit only this input, a value or a 0x code, and its negative"}, {read_at}},
    {run, {"--word", "W", "With --at: run only this random word"}, into(&Options::word, whole_from())},

    {arithmetic, {"--op", "OP", "cast (default), add, sub, mul, div, sqrt, fma or axpy (both x * x2 + x3), quantise or block"}, one_of<Op>(&Shape::op, {op_names.begin(), op_names.end()})},
    {arithmetic, {"--from2", "FORMAT", "The format of an operation's second operand, x2 (that of --from)"}},
    {arithmetic, {"--from3", "FORMAT", "The same for x3"}},
    {arithmetic, {"--range2", "LO:HI", "As --range, for x2 or a given scale"}, into(&Contract::range2, range_of), operations | given_scales},
    {arithmetic, {"--range3", "LO:HI", "As --range, for x3"}, into(&Contract::range3, range_of), operations},
    {arithmetic, {"--intermediate", "FORMAT", "Declare a rounding to this format first; :product, :aligned, :sticky... say where and how"}, {read_intermediate, [](const Options& it) { return it.contract.intermediate.has_value(); }}},
    {arithmetic, {"--sum-length", "N", "The steps of the sums in `accumulation` (4096); a cast is summed only if it is given"}, into(&Options::sum_length, whole_from(2)), exact},
    {arithmetic, {"--at2", "X", "With --at: the second operand"}},
    {arithmetic, {"--at3", "X", "With --at: the third operand"}},

    {quantiser, {"--block", "BLOCK", "What shares a scale that the kernel returns: N elements, RxC, row or column; --to mxfp4 and its kin set it"}, {.words = {"row", "column"}}},
    {quantiser, {"--scale-format", "FORMAT", "The format of a scale (e8m0; binary32 for a row or column, beside a zero point, or with --op quantise)"}, {}, quantisers},
    {quantiser, {"--zero-point", "yes|no", "Each block returns one (no); with --op quantise the kernel takes one (yes for integers)"}, {}, quantisers},
    {quantiser, {"--tensor-scale", "yes|no", "The kernel also returns a binary32 factor for the whole call, as in nvfp4"}, {}, blocks},
    {quantiser, {"--second-output", "BLOCKS", "The kernel quantises x twice, the second time in rows or columns"}, {.words = {"none", "rows", "columns"}}, blocks},
    {quantiser, {"--scale-rule", "RULE", "Declare how a block's scale is chosen, and the clipping that follows: floor, ceil, nearest, ..."}, into(&Contract::scale_rule, [](Given given, Name name) { return quantiser::parse_scale_rule(lowered(given, name)).name; }, scale_rule_names()), blocks},
    {quantiser, {"--allow-clipping", nullptr, "Declare that a block's scale may be too small for its largest elements"}, into(&Contract::may_clip, flag), blocks},
  };
  // clang-format on
}

}  // namespace

std::span<const OptionSpec> option_table() {
  static const std::vector<OptionSpec> table = make_table();
  return table;
}

}  // namespace sraudit
