#include <sraudit/request/scheme.hpp>

#include <fmt/format.h>
#include <cctype>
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

/// N, RxC, row or column.
void read_block(const Arguments& arguments, const Tensors& tensors, Scheme& scheme) {
  const std::string text = lower_case(arguments["--block"]);
  if (text == "row" || text == "column") {
    const bool is_row = text == "row";
    const Tensor fixed = Tensor::of(tensors.extents);
    scheme.tile = {is_row ? 1 : Port::whole_axis, is_row ? Port::whole_axis : 1};
    scheme.block = tensors.extents.empty() ? Scheme::usual_axis : is_row ? fixed.columns() : fixed.rows();
    return;
  }
  const std::string usage = "--block takes a number, rows and columns as in 128x128, row or column";
  require(!text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) == 0, usage);
  const Tensor::Index sides = extents_of(arguments, "--block");
  require(sides.size() <= 2, usage);
  scheme.tile = {sides.size() == 1 ? 1 : sides.front(), sides.back()};
  scheme.block = scheme.tile[0] * scheme.tile[1];
}

Scheme block_scheme(const Arguments& arguments, const BlockFormat* named, const Tensors& tensors) {
  Scheme scheme = named != nullptr ? Scheme::of(*named) : Scheme{32, parse_format("e8m0")};
  if (arguments.find("--block")) read_block(arguments, tensors, scheme);
  scheme.has_zero_point = word_among(arguments, "--zero-point", {"no", "yes"}).value_or(0) == 1;
  if (named == nullptr && (scheme.has_zero_point || std::ranges::count(scheme.tile, Port::whole_axis) > 0))
    scheme.scale = parse_format("binary32");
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

  Scheme scheme = in_blocks ? block_scheme(arguments, named, kernel.shape.tensors) : given_scheme(arguments, kernel.to);
  if (const auto scale = arguments.find("--scale-format")) scheme.scale = parse_format(*scale);
  if (kernel.output == sraudit::Output::value && kernel.shape.packing != Packing::none && !arguments.find("--output"))
    kernel.output = sraudit::Output::code;
  const Shape shape = scheme.shape(kernel.output == sraudit::Output::code ? kernel.to : kernel.from);
  kernel.shape.op = shape.op;
  kernel.shape.operands = shape.operands;
  kernel.shape.results = shape.results;
  if (Tensors& tensors = kernel.shape.tensors; scheme.needs_matrix() && tensors.kind != Tensors::Kind::fixed) {
    require(tensors.kind != Tensors::Kind::flat || !arguments.find("--shape"),
            "a flat array has no such blocks: drop --shape flat, or give --block one number");
    tensors.kind = Tensors::Kind::matrix;
  }
  // Says what is wrong before a kernel is loaded.
  Scheme::of(Signature{.from = kernel.from, .to = kernel.to, .shape = kernel.shape});
}

}  // namespace sraudit
