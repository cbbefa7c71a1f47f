#include <sraudit/adapters/quantiser_shape.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <numeric>
#include <sraudit/adapters/arrays.hpp>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit::quantiser {
namespace {

bool is_within_binary64(const Format& format) {
  return format.quantum >= -1074 && format.precision() <= 53 && format.largest() < Rational::power_of_two(1024);
}

bool are_alike(const std::vector<Port>& one, const std::vector<Port>& other) {
  return std::ranges::equal(one, other, [](const Port& left, const Port& right) {
    return left.name == right.name && left.sharing == right.sharing;
  });
}

void require_blocks(const Scheme& scheme, const Signature& signature) {
  const Shape& shape = signature.shape;
  require(signature.to.is_signed() || scheme.has_zero_point,
          "a block has no zero point, so its elements are signed: for unsigned ones add --zero-point yes");
  const std::size_t least = scheme.has_zero_point ? 8 : 4;
  require(scheme.block >= least && scheme.block <= Scheme::largest_block,
          fmt::format("a block has from {} to 65,536 elements, and this has {}: change --block", least, scheme.block));
  require(!scheme.has_zero_point || (!scheme.has_tensor_scale && scheme.second == Second::none),
          "blocks with zero points have no tensor scale and no second output: drop one of them");
  require(scheme.second != Second::columns || (scheme.block <= 128 && !scheme.needs_matrix()),
          "with --second-output columns, --block is one number, at most 128");

  const bool is_fixed = shape.tensors.kind == Tensors::Kind::fixed;
  const std::size_t width = scheme.sides()[1] == Port::whole_axis ? scheme.block : scheme.sides()[1];
  const std::size_t group = std::gcd(width, is_fixed ? shape.tensors.extents.back() : width);
  require(shape.packing == Packing::none || group % 2 == 0,
          "--pack needs an even --block, and rows of an even length in a block and in --shape");
  require(group % shape.lanes == 0, "the rows of a block, and of --shape, must hold whole groups of --lanes");
  require(!is_fixed || fixed_length(signature) >= scheme.granule() * (scheme.has_tensor_scale ? 3 : 1),
          "--shape has too few whole blocks: give larger extents, or check --block");
}

}  // namespace

Scheme Scheme::of(const BlockFormat& format) {
  return {format.size, parse_format(format.scale), format.has_tensor_scale};
}

Scheme Scheme::of(const Signature& signature) {
  const Shape& shape = signature.shape;
  const std::vector<Port>& ports = shape.op == Op::block ? shape.results : shape.operands;
  require(!ports.empty(), "a quantiser needs a scale: name a block format with --to, or add --block or --op quantise");
  const auto has = [&](std::string_view name) { return std::ranges::count(ports, name, &Port::name) > 0; };
  Scheme scheme{ports[0].sharing,
                ports[0].format,
                has("tensor_scale"),
                has("column_y") ? Second::columns : (has("y2") ? Second::rows : Second::none),
                has("zero_point") || has("zero_points"),
                ports[0].tile};
  const Shape due = scheme.shape(signature.to);
  require(are_alike(due.operands, shape.operands) && are_alike(due.results, shape.results),
          "these arrays are not those of a quantiser");
  require(shape.lanes == 1 || !scheme.is_given(),
          "with a given scale a quantiser takes one word for each element: drop --lanes, or audit it behind a seed");
  for (const Format& format : {signature.from, scheme.scale}) {
    require(!format.is_fixed() && is_within_binary64(format),
            fmt::format("a quantiser's inputs and scales are floating point, within binary64: {} is not", format.name));
  }
  require(signature.from.is_signed(), "a quantiser's inputs are signed: change --from");
  require(signature.to.bits <= 32 && signature.to.has_zero && is_within_binary64(signature.to),
          "a quantiser's elements have a zero and at most 32 bits: change --to");
  require(
      !scheme.has_zero_point || (signature.to.is_fixed() && signature.to.quantum == 0),
      fmt::format("a zero point needs integer elements, which {} does not have: drop --zero-point", signature.to.name));
  if (!scheme.is_given()) require_blocks(scheme, signature);
  return scheme;
}

Shape Scheme::shape(const Format& result) const {
  if (is_given()) {
    Shape made{Op::quantise, {{"scale", scale, 0}}};
    if (has_zero_point) made.operands.push_back({"zero_point", parse_format("int32"), 0});
    return made;
  }
  Shape made{Op::block, {}, {{"scales", scale, block, sides()}}};
  if (needs_matrix()) made.tensors.kind = Tensors::Kind::matrix;
  if (has_zero_point) made.results.push_back({"zero_points", parse_format("int32"), block, sides()});
  if (has_tensor_scale) made.results.push_back({"tensor_scale", parse_format("binary32"), 0});
  if (second == Second::none) return made;
  made.results.push_back({second == Second::rows ? "y2" : "column_y", result});
  made.results.push_back(second == Second::rows ? Port{"scales2", scale, block, sides()}
                                                : Port{"column_scales", scale, block, {block, 1}});
  return made;
}

}  // namespace sraudit::quantiser
