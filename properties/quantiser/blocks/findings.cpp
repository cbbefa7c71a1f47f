#include <sraudit/properties/quantiser/blocks/findings.hpp>

#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/findings.hpp>

namespace sraudit::quantiser {
namespace {

int digits_of(const Format& format, Code code) {
  const Decoded decoded = format.decode(code);
  const std::uint64_t significand = format.dyadic(decoded.rank).significand;
  const auto digits = significand == 0 ? 0 : std::bit_width(significand >> std::countr_zero(significand));
  return static_cast<int>(digits) + (decoded.negative ? 1 : 0);
}

}  // namespace

Finding finding_at(const BlockProber& prober, const BlockInputs& trial, std::size_t position, const Source& source,
                   Cause cause, std::string message) {
  const Scheme& scheme = prober.calls.scheme;
  Witness witness = witness_of(prober.session, Probe{.x = trial.x[position]}, source);
  // The place decides the block, so it matters beside a word too.
  witness.index = source.lane;
  witness.length = source.length;
  if (scheme.is_given()) witness.operands.push_back(scheme.scale.hex(trial.setting.scale));
  if (scheme.is_given() && scheme.has_zero_point)
    witness.operands.push_back(fmt::format("{:#010x}", static_cast<std::uint32_t>(trial.setting.zero_point)));
  return {.cause = cause, .message = std::move(message), .witness = std::move(witness)};
}

std::string real_text(Real value) {
  if (!std::isfinite(value)) return std::isnan(value) ? "NaN" : value < 0 ? "-infinity" : "infinity";
  if (is_power_of_two(value) && std::abs(std::ilogb(value)) > 10)
    return fmt::format("{}2^{}", value < 0 ? "-" : "", std::ilogb(value));
  return fmt::format("{:.9g}", value);
}

std::string name_scaling(const BlockProber& prober, const Scaling& scaling) {
  const Scheme& scheme = prober.calls.scheme;
  return fmt::format("the scale {}{}{}", real_text(scaling.scale),
                     scheme.has_tensor_scale ? " and the tensor scale " + real_text(scaling.tensor) : "",
                     scheme.has_zero_point ? " and the zero point " + real_text(scaling.zero_point) : "");
}

std::string name_block(const BlockProber& prober, const BlockInputs& trial) {
  const Pin ends = prober.pin_of(trial, {});
  if (!ends.other) return "a block whose largest input is " + input_text(prober.from(), ends.x);
  return fmt::format("a block whose inputs run from {} to {}", input_text(prober.from(), *ends.other),
                     input_text(prober.from(), ends.x));
}

std::string name_element(const BlockProber& prober, const BlockInputs& trial, Code x, const Scaling& scaling) {
  const std::string block = prober.calls.scheme.is_given()       ? ""
                            : prober.calls.scheme.has_zero_point ? fmt::format(", in {},", name_block(prober, trial))
                            : x == trial.largest()               ? ", the largest of its block,"
                                                                 : fmt::format(", in a block whose largest is {},",
                                                                               input_text(prober.from(), trial.largest()));
  return fmt::format("x = {}{} has the target {} under {}, and", input_text(prober.from(), x), block,
                     real_text(prober.targets.of(real_of(prober.from(), x), scaling).value),
                     name_scaling(prober, scaling));
}

void Occurrences::add(const BlockProber& prober, const Occurrence& occurrence) {
  const BlockInputs& trial = occurrence.tally->trial;
  const Code x = occurrence.element == nullptr ? trial.largest() : occurrence.element->x;
  const Scaling& scaling = occurrence.under->scaling;
  const auto distance = [](Real scale) {
    return std::isnormal(scale) ? std::abs(std::ilogb(scale)) + (is_power_of_two(scale) ? 0 : 1) : 0;
  };
  const Real value = real_of(prober.from(), x);
  const Real target =
      std::abs(occurrence.element == nullptr ? largest_of(prober.to()) : occurrence.element->target.value);
  const Region region = std::isnan(value)                          ? Region::nan
                        : std::isinf(value)                        ? Region::infinite
                        : value == 0                               ? Region::zero
                        : target < smallest_normal_of(prober.to()) ? Region::subnormal
                                                                   : Region::normal;
  extent_.add(region, value < 0, std::isnormal(value) ? std::optional(std::ilogb(value)) : std::nullopt);
  const std::tuple intricacy(distance(scaling.scale) + distance(scaling.tensor), digits_of(prober.from(), x),
                             distance(value));
  if (!*this || intricacy < intricacy_) simplest_ = occurrence, intricacy_ = intricacy;
}

Finding Occurrences::finding(const BlockProber& prober, Cause cause, std::string message) const {
  const auto& [tally, under, element] = simplest_;
  const BlockInputs& trial = tally->trial;
  Source source = under->source;
  const std::size_t position =
      element == nullptr ? trial.top : std::ranges::find(trial.x, element->x) - trial.x.begin();
  source.lane += position;
  const bool has_draw = element != nullptr && element->first_wrong;
  if (has_draw) source = element->first_wrong->source;
  Finding made = finding_at(prober, trial, position, source, cause, std::move(message));
  if (!has_draw) made.witness->word.reset();
  extent_.cover(made);
  if (!made.exponents.empty() && !prober.session.options.at)
    made.extent =
        fmt::format("seen in source exponent{} {}", made.exponents.size() == 1 ? "" : "s", ranges_text(made.exponents));
  return made;
}

Finding block_finding(const BlockProber& prober, const Occurrences& seen, Cause cause, std::string message) {
  Finding finding = seen.finding(prober, cause, std::move(message));
  const Setting& setting = (*seen).tally->trial.setting;
  const bool is_plain = setting.anchor == 0 || (prober.pin && setting == prober.pin->setting);
  if (is_plain && !prober.calls.scheme.has_zero_point)
    finding.replay = replay_of(prober.session.options, {.code = finding.witness->code});
  return finding;
}

Finding wrong_result_finding(const BlockProber& prober, const Occurrences& seen, Cause cause, std::string message) {
  const auto& [tally, under, element] = *seen;
  const ScaledTarget& target = element->target;
  const WrongResult& wrong = *element->first_wrong;
  const auto value = [&](Real place) { return real_text(place == 0 ? 0 : value_at(prober.to(), place)); };
  Finding finding = seen.finding(prober, cause, std::move(message));
  finding.expected =
      fmt::format("{} should give {}", name_element(prober, tally->trial, element->x, under->scaling),
                  target.first == target.last
                      ? value(target.first) + " every time"
                      : value(target.first) + (target.last - target.first > 1 ? " to " : " or ") + value(target.last));
  const bool is_dequantised = prober.calls.signature.output == Output::value;
  const std::string result = is_dequantised ? real_text(real_of(prober.calls.signature.result_format(), wrong.y))
                                            : input_text(prober.to(), wrong.y);
  finding.observed = fmt::format("it gives {} in {} of {} draws",
                                 is_dequantised && std::isfinite(wrong.place)
                                     ? fmt::format("{} (dequantised, {})", value(wrong.place), result)
                                     : result,
                                 count_text(element->wrong), count_text(element->draws));
  return finding;
}

}  // namespace sraudit::quantiser
