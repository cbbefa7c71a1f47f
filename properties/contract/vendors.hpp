#pragma once

#include <span>
#include <sraudit/adapters/kernel.hpp>
#include <sraudit/properties/options.hpp>
#include <vector>

/// The rules that vendors have published, or that others have measured on their chips, as contracts.
namespace sraudit {

struct VendorInfo {
  std::string_view name;
  /// doc (the owner's document or code), probe (a third party's measurement on hardware) or second-hand.
  std::string_view grade;
  std::string_view source;
  /// The formats and words that it covers, and its rule.
  std::string_view summary;
};

std::span<const VendorInfo> all_vendors();

/// Throws InputError if a contract names a vendor, and declares what that stands for too.
void require_vendor_alone(const Contract& contract);

/// The contracts of which a kernel must meet one: `contract` itself, or one for each way to read the vendor that it
/// names, where sources conflict or a mode is left open. Throws InputError if the vendor does not cover the signature.
std::vector<Contract> readings(const Contract& contract, const Signature& signature);

/// The readings of every vendor that covers the signature and fixes which bits it uses.
std::vector<Contract> known_contracts(const Signature& signature);

/// The number of slots that a reading has layouts for.
int slots_of(const Contract& reading);

/// "amd-hip (with clip)".
std::string label_of(const Contract& reading);

/// A reading as it applies to one slot of a packed word. A CastSession takes only such a contract.
Contract in_slot(Contract reading, int slot);

}  // namespace sraudit
