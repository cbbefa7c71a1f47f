#include <sraudit/properties/conformance.hpp>
#include <sraudit/properties/slots.hpp>
#include <sraudit/properties/vendors.hpp>

namespace sraudit {
std::span<const VendorInfo> all_vendors() { return {}; }
std::vector<Contract> readings(const Contract& contract, const Signature&) { return {contract}; }
std::vector<Contract> known_contracts(const Signature&) { return {}; }
Contract in_slot(Contract reading, int) { return reading; }
Conformance::Conformance(const Signature& signature, const Contract& reading)
    : reading_(reading), cast_(signature, reading) {}
bool Conformance::allows(Code, std::uint64_t, int, Code) const { return true; }
Result merge_slots(std::vector<Result> slots) { return slots.front(); }
}  // namespace sraudit
