#include <sraudit/properties/findings/contract_text.hpp>

#include <fmt/format.h>
#include <sraudit/properties/contract/wording.hpp>

namespace sraudit {

std::string describe_special(const Special& special, const Format& to) {
  if (special.kind == Special::Kind::code)
    return fmt::format("{} ({})", to.describe(special.code), to.hex(special.code));
  return std::array{"NaN",
                    "the NaN of its sign",
                    "the infinity of its sign",
                    "the largest value of its sign",
                    "the positive largest value",
                    "zero"}
      .at(static_cast<std::size_t>(special.kind));
}

std::string describe_contract(const CaseSet& cases) {
  const Contract& contract = cases.options.contract;
  std::string text = contract.name.empty() ? "" : contract.name + ": ";
  if (contract.is_mean_only) return text + "an unbiased mean, to " + cases.reference.mean_tolerance.text();
  text += fmt::format("{}, to {}", cases.reference.name(), cases.reference.tolerance.text());
  if (cases.reference.mean_tolerance.text() != cases.reference.tolerance.text())
    text += ", the mean to " + cases.reference.mean_tolerance.text();
  if (!contract.layout.empty()) text += ", on " + cases.declared_layout(false)->describe(most_random_bits);
  if (contract.overflow)
    text += std::array{", saturating", ", overflowing to infinity", ", overflowing to NaN"}.at(
        static_cast<std::size_t>(*contract.overflow));
  if (contract.overflow != Overflow::saturate)
    text += std::array{"", " after rounding", " before rounding"}.at(static_cast<std::size_t>(contract.top_gap));
  text += std::array{"",
                     "",
                     ", flushing before rounding",
                     ", flushing after rounding",
                     ", flushing after rounding with unbounded exponents",
                     ", flushing subnormal inputs",
                     ", without subnormals",
                     ", flushing below half the smallest value"}
              .at(static_cast<std::size_t>(cases.judged_flush));
  if (contract.below_range == BelowRange::magnitude) text += "; the sign is dropped";
  if (contract.below_range == BelowRange::wrap) text += "; negative inputs wrap around";
  if (contract.nan_gives) text += "; NaN gives " + describe_special(*contract.nan_gives, cases.signature.to);
  if (contract.infinity_gives)
    text += "; infinity gives " + describe_special(*contract.infinity_gives, cases.signature.to);
  if (contract.skips_subnormal) text += "; results below the normal range are not judged";
  if (contract.skips_overflow) text += "; overflow is not judged";
  if (contract.dependent_within > 0)
    text += fmt::format("; draws up to {} apart may be dependent", count_text(contract.dependent_within));
  if (contract.period) text += fmt::format("; the generator may repeat after {}", count_text(*contract.period));
  return text;
}

}  // namespace sraudit
