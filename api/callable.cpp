#include <sraudit/api/callable.hpp>

#include <fmt/format.h>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/properties/audit.hpp>

namespace sraudit::detail {

namespace {

/// Whether the type can carry the format's codes.
bool carries(const Element& type, const Format& format) {
  if (type.format == nullptr) return std::cmp_equal(type.bytes, format.bytes());
  return format.name == type.format || (format.name == "tf32" && type.bytes == sizeof(float));
}

std::string describe(const Element& type) {
  return type.format != nullptr ? fmt::format("is a {}", type.format) : fmt::format("has {} byte(s)", type.bytes);
}

}  // namespace

Signature signature_of(const Shape& shape, std::string_view from, std::string_view to, std::string_view random) {
  Signature signature{parse_format(from), parse_format(to), Randomness::parse(random)};
  if (signature.randomness.kind != shape.kind) {
    throw InputError(fmt::format(
        "the callable's parameters are those of a kernel with {}, not \"{}\"",
        std::array{"\"bits:N\"", "\"seed\"", "\"hidden\""}.at(static_cast<std::size_t>(shape.kind)), random));
  }
  if (static_cast<std::size_t>(signature.randomness.bits) > 8 * shape.random_bytes) {
    throw InputError(
        fmt::format("\"{}\" does not fit the callable's parameter of {} bits", random, 8 * shape.random_bytes));
  }
  if (!carries(shape.input, signature.from)) {
    throw InputError(
        fmt::format("the callable's input {}, which does not hold a code of {}", describe(shape.input), from));
  }
  // An integer of the right size is a code. A struct of that size is too, unless it is the input's own.
  const bool is_own_struct = shape.returns_its_input_type && !shape.result.is_integer && shape.result.format == nullptr;
  if (carries(shape.result, signature.to) && !is_own_struct) return signature;
  if (!shape.returns_its_input_type) {
    throw InputError(
        fmt::format("the callable's result {}: return a code of {} in {} byte(s), or the value in the input's own type",
                    describe(shape.result), to, signature.to.bytes()));
  }
  signature.output = Output::value;
  return signature;
}

Result audit_callable(Kernel& kernel, Options options) {
  options.threads = options.threads == 0 ? 1 : options.threads;
  return audit(kernel, options);
}

}  // namespace sraudit::detail
