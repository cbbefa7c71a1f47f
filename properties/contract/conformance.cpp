#include <sraudit/properties/contract/conformance.hpp>

#include <sraudit/properties/contract/vendors.hpp>

namespace sraudit {

Conformance::Conformance(const Signature& signature, const Contract& reading)
    : reading_(reading), cast_(signature, reading) {
  for (int slot = 0; slot < slots_of(reading); ++slot) {
    const Contract own = in_slot(reading, slot);
    for (const bool negative : {false, true}) {
      if (!own.layout.empty()) layouts_.push_back(Layout::declared(own, signature.randomness.bits, negative));
    }
  }
}

bool Conformance::allows(Code x, std::uint64_t word, int slot, Code y) const {
  const Probe probe = cast_.probe_of(x);
  const Stretch& in = cast_.of(probe);
  if (!cast_.judges(in) || (word & reading_.reserved_bits) != 0) return true;
  const Outcome outcome = cast_.judge(probe, y);
  const Layout* declared = layout(slot, in.negative);
  if (outcome == Outcome::stray || declared == nullptr) return outcome != Outcome::stray;
  const auto count = cast_.declared_count(probe);
  return !count || declared->goes_up(*count, word) == (outcome == Outcome::up);
}

const Layout* Conformance::layout(int slot, bool negative) const {
  return layouts_.empty() ? nullptr : &layouts_[(2 * slot + (negative ? 1 : 0)) % layouts_.size()];
}

}  // namespace sraudit
