#pragma once

#include <span>
#include <sraudit/properties/options.hpp>
#include <vector>

/// The data behind `vendors.hpp`.
namespace sraudit {

/// One reading of a vendor's rule, for some formats.
struct VendorForm {
  std::string_view vendor;
  std::vector<std::string_view> from;
  /// Empty for the signed integers. "symmetric int8" is the int8 that stops at -127.
  std::vector<std::string_view> to;
  Contract contract;
  /// A mode that applies only when its overflow is declared.
  bool on_request = false;
  /// Another vendor's form has the same rule, and a match is reported under that name alone.
  bool is_repeat = false;
};

/// Where a vendor has several for one signature, the first is the likeliest.
std::span<const VendorForm> vendor_forms();

}  // namespace sraudit
