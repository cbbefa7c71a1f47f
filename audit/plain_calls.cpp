#include <sraudit/audit/plain_calls.hpp>

#include <sraudit/adapters/arrays.hpp>
#include <sraudit/properties/contract/ranges.hpp>

namespace sraudit {

using quantiser::Real;

Real plain_magnitude(const Contract& contract, std::size_t operand) {
  const auto& range = contract.*Contract::ranges.at(operand);
  return range ? std::min(std::max(Rational(1), range->low), range->high.value_or(range->low + 1)).to_double() : 1;
}

Call plain_call(const Runner& runner, const Signature& signature, const Options& options, std::size_t least,
                Random& random) {
  Call call = runner.prepare(rounded_up(least, granule(signature)));
  call.seed = random.next() & low_mask(signature.randomness.bits);
  for (const Array& input : inputs_of(signature)) {
    const Column column = input.of(call);
    if (input.role == Array::Role::words) {
      for (std::size_t i = 0; i < input.length(call); ++i)
        column.set(i, random.next() & low_mask(signature.randomness.bits));
      continue;
    }
    const Format& format = input.port.format;
    const RankRange ranks(format, options.contract.*Contract::ranges.at(input.place));
    const bool varies = input.port.sharing == 1 && (options.scalar_operands >> input.place & 1) == 0;
    const Real plain = plain_magnitude(options.contract, input.place);
    for (std::size_t i = 0; i < input.length(call); ++i) {
      const Real share = varies ? 0.5L + static_cast<Real>(random.below(1 << 24)) * 0x1p-23L : 1;
      column.set(i, ranks.nearest(quantiser::code_toward_zero(format, plain * share)));
    }
  }
  return call;
}

}  // namespace sraudit
