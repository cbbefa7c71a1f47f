#pragma once

#include <sraudit/properties/contract/cast.hpp>
#include <sraudit/properties/contract/layout.hpp>

namespace sraudit {

/// Judges single results against one reading of a contract, bit for bit where it declares a layout.
class Conformance {
 public:
  Conformance(const Signature& signature, const Contract& reading);

  /// x must be a valid code of the source.
  bool allows(Code x, std::uint64_t word, int slot, Code y) const;
  const Contract& reading() const { return reading_; }
  const Cast& cast() const { return cast_; }

  /// Null where the reading declares none.
  const Layout* layout(int slot, bool negative) const;

 private:
  Contract reading_;
  Cast cast_;
  /// For each slot, that of positive inputs and then that of negative ones.
  std::vector<Layout> layouts_;
};

}  // namespace sraudit
