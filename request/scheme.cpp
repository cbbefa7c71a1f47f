#include <sraudit/request/scheme.hpp>

#include <fmt/format.h>
#include <sraudit/adapters/quantiser_shape.hpp>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/request/values.hpp>

namespace sraudit {
namespace {

using quantiser::BlockFormat;
using quantiser::Scheme;
using quantiser::Second;

/// `mxint8` alone is the element format, so its block format needs --op block.
const BlockFormat* block_format_of(const Arguments& arguments) {
  std::string name = lower_case(arguments["--to"]);
  std::ranges::replace(name, '-', '_');
  if (name == "mxfp6") throw InputError("there are two MXFP6 formats: write --to mxfp6_e2m3 or --to mxfp6_e3m2");
  const bool in_blocks = lower_case(arguments.find("--op").value_or("")) == "block";
  return quantiser::find_block_format(name == "mxint8" && in_blocks ? "mxint8_block" : name);
}

Scheme given_scheme(const Arguments& arguments, const Format& to) {
  const auto has = word_among(arguments, "--zero-point", {"no", "yes"});
  return {.scale = parse_format("binary32"), .has_zero_point = has ? *has == 1 : to.is_fixed() && to.quantum == 0};
}

Scheme block_scheme(const Arguments& arguments, const BlockFormat* named) {
  Scheme scheme = named != nullptr ? Scheme::of(*named) : Scheme{32, parse_format("e8m0")};
  scheme.block = whole_number(arguments, "--block", 1).value_or(scheme.block);
  if (const auto has = word_among(arguments, "--tensor-scale", {"no", "yes"})) scheme.has_tensor_scale = *has == 1;
  scheme.second = choice<Second>(arguments, "--second-output", {"none", "rows", "columns"}).value_or(Second::none);
  return scheme;
}

}  // namespace

Format destination_of(const Arguments& arguments) {
  const BlockFormat* named = block_format_of(arguments);
  return parse_format(named != nullptr ? named->element : arguments["--to"]);
}

void read_scheme(const Arguments& arguments, KernelRequest& kernel) {
  const BlockFormat* named = block_format_of(arguments);
  const bool in_blocks = named != nullptr || arguments.find("--block") || kernel.shape.op == Op::block;
  if (in_blocks && kernel.shape.op != Op::block && arguments.find("--op")) {
    throw InputError(fmt::format("a block quantiser chooses its own scales: drop --op {}, or name no block",
                                 name_of(kernel.shape.op)));
  }
  if (!in_blocks && kernel.shape.op != Op::quantise) return;

  Scheme scheme = in_blocks ? block_scheme(arguments, named) : given_scheme(arguments, kernel.to);
  if (const auto scale = arguments.find("--scale-format")) scheme.scale = parse_format(*scale);
  if (kernel.output == sraudit::Output::value && kernel.shape.packing != Packing::none && !arguments.find("--output"))
    kernel.output = sraudit::Output::code;
  const Shape shape = scheme.shape(kernel.output == sraudit::Output::code ? kernel.to : kernel.from);
  kernel.shape.op = shape.op;
  kernel.shape.operands = shape.operands;
  kernel.shape.results = shape.results;
  // Says what is wrong before a kernel is loaded.
  Scheme::of(Signature{.from = kernel.from, .to = kernel.to, .shape = kernel.shape});
}

}  // namespace sraudit
