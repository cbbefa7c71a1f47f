#pragma once

#include <rapidcheck.h>
#include <cstring>
#include <sraudit/sraudit.hpp>

namespace sraudit {

/// A generated code, which RapidCheck shows with its value.
struct Input {
  Code code = 0;
  /// "5.09375 (0x40a3)".
  std::string text;

  /// The size of the code.
  std::size_t bytes = 0;

  /// As a kernel takes it: `input.as<float>()`. Throws InputError for a type of another size.
  template <class T>
  T as() const {
    static_assert(std::endian::native == std::endian::little);
    if (sizeof(T) != bytes) throw InputError("the input " + text + " has " + std::to_string(bytes) + " byte(s)");
    std::array<std::byte, sizeof(T)> low{};
    std::memcpy(low.data(), &code, sizeof(T));
    return std::bit_cast<T>(low);
  }
};

std::ostream& operator<<(std::ostream& out, const Input& input);

/// Generators of codes of the format `from`. Every binade and sign is equally likely, and they shrink toward positive
/// inputs near 1 with few bits set. Each throws InputError if there is no such input.
namespace gen {

/// Inputs that `to` can represent.
rc::Gen<Input> representable(std::string_view from, std::string_view to);
/// Inputs strictly inside a gap of `to`, often at a tie or next to an end.
rc::Gen<Input> in_gap(std::string_view from, std::string_view to);
/// The powers of two, and the inputs just below and above them.
rc::Gen<Input> binade_edge(std::string_view from);
/// NaNs of either sign and any payload.
rc::Gen<Input> nan(std::string_view from);
/// Finite inputs past the largest value of `to`.
rc::Gen<Input> overflowing(std::string_view from, std::string_view to);
/// Random words below 2^bits, often extreme ones. They shrink toward zero.
rc::Gen<std::uint64_t> word(int bits);

}  // namespace gen

/// Properties of one result, to be called from the body of a RapidCheck property. They generate the input and the
/// word or seed, and judge as an audit does. Whether probabilities are right takes many results: use `audit`.
namespace property {

void gives_neighbors(Kernel& kernel, const Contract& contract = {});
void keeps_exact_values(Kernel& kernel, const Contract& contract = {});
void overflows_as_allowed(Kernel& kernel, const Contract& contract = {});
void keeps_specials(Kernel& kernel, const Contract& contract = {});
/// The result is that of the contract's `expect` on its `layout`, which must both be set.
void follows_rule(Kernel& kernel, const Contract& contract);

}  // namespace property
}  // namespace sraudit
