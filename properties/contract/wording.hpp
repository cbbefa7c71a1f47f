#pragma once

#include <sraudit/adapters/kernel.hpp>
#include <sraudit/oracle/format.hpp>
#include <string>
#include <vector>

/// Numbers as findings print them.
namespace sraudit {

/// "3/32" or "2^-16" where that is short, and otherwise as an estimate.
std::string share_text(const Rational& share);
/// The same, with a plus sign where it is positive.
std::string signed_share_text(const Rational& share);
/// Three digits: "0.0938", or "9.77e-04 (2^-10.0)" when small.
std::string estimate_text(double value);
/// "524,288", or "2^48" for a large power of two.
std::string count_text(Wide count);
/// "40 seconds", "7 hours", "3,000 years".
std::string duration_text(double seconds);
/// "5.09375 (0x40a3)".
std::string input_text(const Format& format, Code code);
/// "x = 1 (0x3f80), x2 = 0.5 (0x3f00)": as many operands as there are codes and the signature has.
std::string operands_text(const Signature& signature, std::span<const Code> codes);

/// "-70 to -67, 3": sorted numbers, as ranges.
std::string ranges_text(const std::vector<int>& sorted);

}  // namespace sraudit
