#include <sraudit/api/callable.hpp>

#include <fmt/core.h>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/properties/audit.hpp>

namespace sraudit::detail {

Signature signature_of(const Shape& shape, std::string_view from, std::string_view to, std::string_view random) {
  Signature signature{parse_format(from), parse_format(to), Randomness::parse(random)};
  const auto bytes_of = [](const Format& format) { return static_cast<std::size_t>(format.bytes()); };
  if (signature.randomness.kind != shape.kind) {
    throw InputError(fmt::format(
        "the callable's parameters are those of a kernel with {}, not \"{}\"",
        std::array{"\"bits:N\"", "\"seed\"", "\"hidden\""}.at(static_cast<std::size_t>(shape.kind)), random));
  }
  if (static_cast<std::size_t>(signature.randomness.bits) > 8 * shape.random_bytes) {
    throw InputError(
        fmt::format("\"{}\" does not fit the callable's parameter of {} bits", random, 8 * shape.random_bytes));
  }
  if (shape.input_bytes != bytes_of(signature.from)) {
    throw InputError(fmt::format("the callable's input has {} byte(s), and {} takes {}", shape.input_bytes, from,
                                 signature.from.bytes()));
  }
  // A float that comes back for tf32 is its code and its value at once. For int32 it can only be the value.
  if (shape.result_bytes != bytes_of(signature.to) || (shape.returns_its_float && signature.to.is_fixed()))
    signature.output = Output::value;
  if (shape.result_bytes != bytes_of(signature.result_format())) {
    throw InputError(
        fmt::format("the callable's result has {} byte(s): return a code of {} in {}, or its value as a {} in {}",
                    shape.result_bytes, to, signature.to.bytes(), from, signature.from.bytes()));
  }
  return signature;
}

Result audit_callable(Kernel& kernel, Options options) {
  options.threads = options.threads == 0 ? 1 : options.threads;
  return audit(kernel, options);
}

}  // namespace sraudit::detail
