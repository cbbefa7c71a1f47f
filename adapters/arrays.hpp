#pragma once

#include <sraudit/adapters/kernel.hpp>
#include <vector>

/// A signature as the list of arrays that its kernel sees. Every adapter passes them in this order: the operands,
/// the words or else the seed and its offset, then the results.
namespace sraudit {

struct Array {
  enum class Role { operand, words, result };

  Role role = Role::operand;
  /// Its place among the call's operands or results.
  std::size_t place = 0;
  /// Words, and bytes that hold two results, are unsigned integers.
  Port port;

  int width() const { return port.format.bytes(); }
  std::size_t length(const Call& call) const {
    return call.tensor.is_set ? port.length(call.tensor) : port.length(call.size);
  }
  Column& in(Call& call) const {
    return role == Role::words ? call.words : role == Role::operand ? call.operands.at(place) : call.results.at(place);
  }
  Column of(Call call) const { return in(call); }
};

/// x, the further operands, and the words if the kernel takes them.
std::vector<Array> inputs_of(const Signature& signature);
/// y and the further results.
std::vector<Array> outputs_of(const Signature& signature);

/// "x", "x2", "seed", "offset": all that the kernel is given.
std::vector<std::string> argument_names(const Signature& signature);

/// The fewest elements that fill whole entries of every array.
std::size_t group_size(const Signature& signature);
/// Any multiple of this is a length that the kernel must take.
std::size_t granule(const Signature& signature);

/// Whether a result is of the whole call, as a tensor scale is, so that a call cannot be cut up.
bool has_whole_result(const Signature& signature);

constexpr std::size_t rounded_up(std::size_t size, std::size_t step) { return (size + step - 1) / step * step; }

/// The elements of a kernel's fixed shape that lie in whole blocks, and 0 if it has none.
std::size_t fixed_length(const Signature& signature);

/// Throws InputError unless a function of one element can carry the signature. `remedy` ends the message.
void require_scalar_shape(const Signature& signature, std::string_view remedy);

}  // namespace sraudit
