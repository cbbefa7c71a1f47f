#include <sraudit/adapters/arrays.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <numeric>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit {
namespace {

Format unsigned_integer(int bits) {
  return {.name = fmt::format("uint{}", bits), .bits = bits, .fraction_bits = Format::fixed_point, .sign = Sign::none};
}

std::vector<Array> listed(Array::Role role, const Port& first, const std::vector<Port>& further) {
  std::vector<Array> arrays{{role, 0, first}};
  for (const Port& port : further) arrays.push_back({role, arrays.size(), port});
  return arrays;
}

}  // namespace

std::vector<Array> inputs_of(const Signature& signature) {
  std::vector<Array> arrays = listed(Array::Role::operand, {"x", signature.from}, signature.shape.operands);
  if (signature.randomness.has_words()) {
    const Format words = unsigned_integer(8 * signature.randomness.word_bytes());
    arrays.push_back({Array::Role::words, 0, {"bits", words, static_cast<std::size_t>(signature.shape.lanes)}});
  }
  return arrays;
}

std::vector<Array> outputs_of(const Signature& signature) {
  const bool is_packed = signature.shape.packing != Packing::none;
  return listed(Array::Role::result,
                is_packed ? Port{"y", unsigned_integer(8), 2} : Port{"y", signature.result_format()},
                signature.shape.results);
}

std::vector<std::string> argument_names(const Signature& signature) {
  std::vector<std::string> names;
  for (const Array& array : inputs_of(signature)) names.push_back(array.port.name);
  if (signature.randomness.has_seed()) names.emplace_back("seed");
  if (signature.randomness.has_offset) names.emplace_back("offset");
  return names;
}

std::size_t group_size(const Signature& signature) {
  std::size_t size = signature.shape.lanes;
  for (const std::vector<Array>& arrays : {inputs_of(signature), outputs_of(signature)}) {
    for (const Array& array : arrays) size = std::lcm(size, std::max<std::size_t>(array.port.sharing, 1));
  }
  return size;
}

std::size_t granule(const Signature& signature) {
  // A second output may run down the columns of a square of blocks.
  const std::size_t group = group_size(signature);
  return signature.shape.results.size() > 2 ? group * group : group;
}

bool has_whole_result(const Signature& signature) {
  return std::ranges::count(signature.shape.results, 0, &Port::sharing) > 0;
}

std::size_t fixed_length(const Signature& signature) {
  const Shape& shape = signature.shape;
  if (shape.tensors.kind != Tensors::Kind::fixed) return 0;
  const Tensor tensor = Tensor::of(shape.tensors.extents);
  if (shape.op != Op::block) return tensor.size();
  const Port& scales = shape.results.front();
  const auto tiles = [](std::size_t extent, std::size_t side) { return side == Port::whole_axis ? 1 : extent / side; };
  return tiles(tensor.rows(), scales.tile[0]) * tiles(tensor.columns(), scales.tile[1]) * scales.sharing;
}

void require_scalar_shape(const Signature& signature, std::string_view remedy) {
  const Shape& shape = signature.shape;
  const std::string what = !shape.results.empty()           ? "return its " + shape.results.front().name + " too"
                           : shape.tensors.has_rows()       ? "take a matrix"
                           : shape.lanes > 1                ? "share a word among lanes"
                           : shape.packing != Packing::none ? "pack two results into a byte"
                                                            : "";
  if (!what.empty()) throw InputError(fmt::format("a function of one element cannot {}: {}", what, remedy));
}

}  // namespace sraudit
