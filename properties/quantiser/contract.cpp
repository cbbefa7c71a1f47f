#include <sraudit/properties/quantiser/contract.hpp>

#include <fmt/format.h>
#include <numeric>
#include <sraudit/adapters/tiles.hpp>

namespace sraudit::quantiser {
namespace {

void require_intermediate(const Format& from, const Contract& contract) {
  const Format& first = *contract.intermediate;
  require(contract.intermediate_how.empty() || contract.intermediate_how == "operands",
          "a quantiser's first rounding is to nearest: give --intermediate a format, or FORMAT:operands for x alone");
  require_effect(first.precision() < from.precision(), "--intermediate",
                 fmt::format("{} is as precise as {}", first.name, from.name));
  require(first.sign == Sign::magnitude && !first.is_fixed() && first.quantum >= from.quantum &&
              first.largest() <= from.largest() && (from.has_infinity || !first.has_infinity) && from.has_nan(),
          fmt::format("--intermediate takes a signed floating-point format whose values {} holds", from.name));
}

void require_ranges(const Signature& signature, const Scheme& scheme, const Options& options) {
  const Contract& contract = options.contract;
  const Domain inputs = Domain::of_inputs(contract.intermediate.value_or(signature.from), contract);
  require(scheme.is_given() || inputs.most() >= 16 * inputs.least(),
          "a block needs inputs of several sizes: the ends of --range must be a factor of 16 apart");
  require(!options.at || !inputs.is_declared() || inputs.holds(real_of(signature.from, *options.at)),
          "the contract does not judge the input of --at");
}

/// A matrix whose extents are multiples of this has whole tiles, with room for the pins and for an anchor.
std::size_t whole_extent(const Scheme& scheme, std::size_t multiple_of) {
  const auto [height, width] = scheme.sides();
  for (const std::size_t side : {height, width})
    multiple_of = std::lcm(multiple_of, side == Port::whole_axis ? 4 : side);
  const bool has_few = Tiling(scheme.sides(), multiple_of, multiple_of).count() < 3;
  return scheme.has_tensor_scale && has_few ? 2 * multiple_of : multiple_of;
}

/// The input of `--at` after the declared first rounding.
Code rounded_first(const Format& from, const Format& first, Code x) {
  const Real value = real_of(from, x);
  const bool negative = std::signbit(value);
  if (std::isinf(value) && first.has_infinity) return first.infinity(negative);
  if (std::isnan(value) && first.has_nan()) return first.quiet_nan(negative);
  require(std::abs(value) <= largest_of(first), "the input of --at is outside the range of " + first.name);
  const Real place = place_of(first, std::abs(value));
  return first.encode(negative, static_cast<Rank>(place - std::remainder(place, Real{1})));
}

}  // namespace

void require_auditable(const Signature& signature, const Options& options) {
  const Contract& contract = options.contract;
  const Scheme scheme = Scheme::of(signature);
  const bool has_lanes = signature.shape.lanes > 1;
  require(contract.vendor.empty() && !(contract.expect && contract.expect->inclusive),
          "a vendor's contract describes a cast: for a quantiser, declare its rule with --expect RULE:N");
  if (!contract.scale_rule.empty()) parse_scale_rule(contract.scale_rule);
  require(contract.scale_rule.empty() || !scheme.has_zero_point,
          "the scale rules are those of blocks without a zero point: declare --allow-clipping");
  require(!has_lanes || (contract.layout.empty() && !options.word && options.effort != Effort::complete),
          "with --lanes a quantiser's words are drawn at random: leave out --layout, --word and --effort complete");
  const bool has_distances = has_lanes || contract.dependent_within > 0 || contract.period;
  require(scheme.is_given() || !has_distances || signature.shape.tensors.kind < Tensors::Kind::matrix ||
              tiles_keep_order(signature, options.multiple_of.value_or(1)),
          "--lanes, --dependent-within and --period need blocks whose elements follow each other: "
          "give a --shape that is one block wide");
  if (contract.intermediate) require_intermediate(signature.from, contract);
  require_ranges(signature, scheme, options);
}

Options cast_options(const Calls& calls, const std::optional<Pin>& pin, Options options) {
  const Signature& own = calls.kernel.signature();
  Contract& contract = options.contract;
  if (contract.intermediate && options.at) options.at = rounded_first(own.from, *contract.intermediate, *options.at);
  contract.intermediate.reset();
  if (contract.shares_bits) contract.dependent_within = own.shape.lanes - 1;
  // Its inputs are then targets, and `areas_outside` keeps them within the range.
  if (pin && !pin->is_unit()) contract.range.reset();
  if (calls.scheme.is_given()) return options;
  const Tensors::Kind kind = own.shape.tensors.kind;
  const bool takes_matrices = kind == Tensors::Kind::any || kind == Tensors::Kind::matrix;
  options.multiple_of =
      takes_matrices ? std::optional(whole_extent(calls.scheme, options.multiple_of.value_or(1))) : std::nullopt;
  return options;
}

}  // namespace sraudit::quantiser
