#include "capture.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <cstring>
#include <sraudit/cli/command_line.hpp>
#include <sraudit/cli/request.hpp>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/properties/capture.hpp>
#include <sraudit/properties/scratch.hpp>
#include <sraudit/reports/json.hpp>
#include "results.hpp"

namespace sraudit::python {
namespace {

using nanobind::bytes;

Scratch aligned(const bytes& contents, int width) {
  Scratch copy(width, contents.size() / width);
  std::memcpy(copy.column().data, contents.c_str(), contents.size());
  return copy;
}

/// `words` holds 64-bit integers, and is empty for a kernel that takes none.
std::string verify_arrays(std::size_t size, const std::string& x_dtype, const bytes& x, const std::string& y_dtype,
                          const bytes& y, const bytes& words, const std::vector<std::string>& arguments) {
  const auto [request, options] = cli::audit_request(cli::parse(arguments), true);
  const Signature signature = with_holder(request.signature());
  const Format& from = signature.from;
  // Converting x could round it, and the results would then be judged against inputs that they did not come of.
  const bool holds_codes = x_dtype.starts_with("uint") || (from.name == "tf32" && x_dtype == "float32");
  if (x.size() != size * from.bytes() || (!holds_codes && parse_format(x_dtype).name != from.name)) {
    throw InputError("x holds " + x_dtype + ": give it the dtype of " + from.name +
                     ", or its codes as unsigned integers of that size");
  }
  Scratch inputs = aligned(x, from.bytes());
  Scratch random = aligned(words, sizeof(std::uint64_t));
  Scratch results(signature.result_format().bytes(), size);
  try {
    reader_for(signature, y_dtype)(aligned(y, 1).column().data, size, results.column());
  } catch (const KernelError& error) {
    throw InputError(std::string("y is as from a kernel that ") + error.what());
  }
  const Call rows{
      size, {inputs.column()}, {results.column()}, signature.randomness.has_words() ? random.column() : Column{}};
  Options own = options;
  own.command.clear();
  return to_json(verify(signature, rows, own));
}

}  // namespace

void bind_capture(nanobind::module_& module) { module.def("verify", verify_arrays); }

}  // namespace sraudit::python
