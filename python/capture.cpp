#include "capture.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <algorithm>
#include <cstring>
#include <deque>
#include <numeric>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/properties/capture.hpp>
#include <sraudit/properties/run/scratch.hpp>
#include <sraudit/reports/json.hpp>
#include <sraudit/request/arguments.hpp>
#include <sraudit/request/parser.hpp>
#include <sraudit/request/request.hpp>
#include "results.hpp"

namespace sraudit::python {
namespace {

using nanobind::bytes;

Scratch aligned(const bytes& contents, int width) {
  Scratch copy(width, contents.size() / width);
  std::memcpy(copy.column().data, contents.c_str(), contents.size());
  return copy;
}

/// 64-bit integers are judged as they are, since binary64 would round the large ones.
std::optional<Format> integer_holder(const Signature& signature, const std::string& dtype) {
  if (signature.output == Output::code || (dtype != "int64" && dtype != "uint64")) return std::nullopt;
  Format holder = parse_format(dtype);
  // As on the command line, a cast from such integers may return its results in them.
  if (holder.name == signature.from.name) return holder;
  const Format& to = signature.to;
  const bool holds_all =
      to.is_fixed() && to.quantum >= 0 && to.lowest() >= holder.lowest() && to.largest() <= holder.largest();
  return holds_all ? std::optional(holder) : std::nullopt;
}

/// `numbers` holds 64-bit integers under the names of a capture's further columns.
std::string verify_arrays(const std::vector<std::size_t>& shape, const std::string& x_dtype, const bytes& x,
                          const std::string& y_dtype, const bytes& y, const std::map<std::string, bytes>& numbers,
                          const std::vector<std::string>& arguments) {
  const Arguments parsed = parse(arguments);
  const std::vector<Option> known = capture_options();
  for (const auto& [name, value] : parsed.values) {
    if (name != "KERNEL" && std::ranges::count(known, name, typed_name) == 0)
      throw InputError(name + " has no effect on results that are already made: leave it out");
  }
  const auto [request, options] = audit_request(parsed, true);
  const std::size_t size = std::reduce(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
  Signature signature = request.signature();
  validate_capture(options, signature);
  const std::optional<Format> integers = integer_holder(signature, y_dtype);
  signature.holder = integers ? integers : with_holder(signature).holder;
  const Format& from = signature.from;
  // Converting x could round it, and the results would then be judged against inputs that they did not come of.
  const bool holds_codes = x_dtype.starts_with("uint") || (from.name == "tf32" && x_dtype == "float32");
  if (x.size() != size * from.bytes() || (!holds_codes && parse_format(x_dtype).name != from.name)) {
    throw InputError("x holds " + x_dtype + ": give it the dtype of " + from.name +
                     ", or its codes as unsigned integers of that size");
  }
  Scratch inputs = aligned(x, from.bytes());
  Scratch results = integers ? aligned(y, integers->bytes()) : Scratch(signature.result_format().bytes(), size);
  try {
    if (!integers) reader_for(signature, y_dtype)(aligned(y, 1).column().data, size, results.column());
  } catch (const KernelError& error) {
    throw InputError(std::string("y is as from a kernel that ") + error.what());
  }
  std::deque<Scratch> copies;
  const auto column = [&](const char* name) {
    return numbers.contains(name) ? copies.emplace_back(aligned(numbers.at(name), sizeof(std::uint64_t))).column()
                                  : Column{};
  };
  const RowArrays rows{size,
                       inputs.column(),
                       results.column(),
                       column("bits"),
                       column("seeds"),
                       column("offsets"),
                       column("calls"),
                       column("indices"),
                       shape};
  Options own = options;
  own.command.clear();
  return to_json(verify(signature, rows, own));
}

}  // namespace

void bind_capture(nanobind::module_& module) { module.def("verify", verify_arrays); }

}  // namespace sraudit::python
