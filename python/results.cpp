#include "results.hpp"

#include <fmt/format.h>
#include <cmath>
#include <cstring>
#include <limits>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <vector>

namespace sraudit::python {
namespace {

/// Reads elements of type T, which need not be aligned, and writes convert(element) for each.
template <class T, class Convert>
Reader each_element(Convert convert) {
  return [convert = std::move(convert)](const std::byte* returned, std::size_t size, Column results) {
    auto* converted = results.as<std::invoke_result_t<Convert, T>>();
    for (std::size_t i = 0; i < size; ++i) {
      T element;
      std::memcpy(&element, returned + i * sizeof element, sizeof element);
      converted[i] = convert(element);
    }
  };
}

void copy_elements(const std::byte* returned, std::size_t size, Column results) {
  std::memcpy(results.data, returned, size * results.width);
}

/// The binary64 code of a value of a narrow format. No step makes or reads a subnormal, so no mode can flush it.
Code widen(const Format& format, Code code) {
  const Decoded decoded = format.decode(code);
  // The least subnormal is odd, and so no value of the destination.
  if (decoded.kind == Class::invalid) return 1;
  const Dyadic parts = format.dyadic(decoded.rank);
  const double magnitude = decoded.kind == Class::nan        ? std::numeric_limits<double>::quiet_NaN()
                           : decoded.kind == Class::infinite ? std::numeric_limits<double>::infinity()
                                                             : std::ldexp(parts.significand, parts.exponent);
  return std::bit_cast<Code>(decoded.negative ? -magnitude : magnitude);
}

/// Rounds to odd. No value of the destination has an odd binary64 code, so an inexact result stays wrong.
Code narrow(long double value) {
  static_assert(std::numeric_limits<long double>::digits >= 64);
  const auto nearest = static_cast<double>(value);
  const auto code = std::bit_cast<Code>(nearest);
  if (nearest == value || std::isnan(value)) return code;
  return (std::abs(nearest) > std::abs(value) ? code - 1 : code) | 1;
}

/// A kernel can turn this on at any time, as torch.set_flush_denormal does.
bool reads_subnormals_as_zero() {
  const volatile float least = std::numeric_limits<float>::denorm_min();
  return static_cast<double>(least) == 0;
}

Reader binary32_reader(const Format& format) {
  return [fast = each_element<float>([](float value) { return std::bit_cast<Code>(static_cast<double>(value)); }),
          careful = each_element<std::uint32_t>([format](Code code) { return widen(format, code); })](auto... call) {
    (reads_subnormals_as_zero() ? careful : fast)(call...);
  };
}

Reader value_reader(const Format& format) {
  if (format.name == "binary64") return copy_elements;
  if (format.name == "binary32") return binary32_reader(format);
  return with_width(format.bytes(), [&]<class T>(T) {
    if constexpr (sizeof(T) <= 2) {
      std::vector<Code> table(std::size_t{1} << 8 * sizeof(T));
      for (Code code = 0; code < table.size(); ++code) table[code] = widen(format, code);
      return each_element<T>([table = std::move(table)](T code) { return table[code]; });
    } else {
      const auto convert = [](auto integer) { return narrow(integer); };
      return format.is_signed() ? each_element<std::make_signed_t<T>>(convert) : each_element<T>(convert);
    }
  });
}

/// Codes in integers wider than their carrier, which they may fill as signed or as unsigned numbers.
Reader code_reader(const Format& integers, const Format& to) {
  return with_width(integers.bytes(), [&]<class T>(T) {
    return with_width(to.bytes(), [&]<class Carrier>(Carrier) {
      return each_element<T>([is_signed = integers.is_signed(), name = to.name](T integer) {
        const auto code = static_cast<Carrier>(integer);
        if (integer == code || (is_signed && integer == static_cast<T>(std::make_signed_t<Carrier>(code)))) return code;
        throw KernelError(
            fmt::format("returns an integer that is too wide to be a code of {}\nIt is {:#x}.", name, integer));
      });
    });
  });
}

/// Empty unless the value of a binary64 code is one of the format's.
std::optional<Code> exact_code(const Format& binary64, Code wide, const Format& format) {
  const auto [kind, negative, rank] = binary64.decode(wide);
  if (kind == Class::nan) return format.has_nan() ? std::optional(format.quiet_nan()) : std::nullopt;
  if (kind == Class::infinite) return format.has_infinity ? std::optional(format.infinity(negative)) : std::nullopt;
  if (rank == 0)
    return format.has_zero ? std::optional(format.encode(negative && format.is_signed(), 0)) : std::nullopt;
  const Location location = format.locate(binary64.dyadic(rank));
  if (location.position.remainder != 0 || (negative && !format.is_signed()) ||
      location.floor > format.largest_rank(negative))
    return std::nullopt;
  return format.encode(negative, static_cast<Rank>(location.floor));
}

Reader encoding_reader(const Format& returned_format, const Port& port) {
  return [widening = value_reader(returned_format), binary64 = parse_format("binary64"), port](
             const std::byte* returned, std::size_t size, Column results) {
    std::vector<Code> values(size);
    widening(returned, size, {reinterpret_cast<std::byte*>(values.data()), sizeof(Code)});
    for (Code& value : values) {
      const std::optional<Code> code = exact_code(binary64, value, port.format);
      if (!code) {
        throw KernelError(fmt::format("returns a {} that is no value of {}\nIt is {}.", port.name, port.format.name,
                                      binary64.describe(value)));
      }
      value = *code;
    }
    results.write(values);
  };
}

/// Null unless the dtype is the format's own, or an integer that is wide enough for its codes.
Reader reader_of_codes(const std::optional<Format>& dtype, const Format& format) {
  const bool is_integer = dtype && dtype->is_fixed();
  if (dtype && (dtype->name == format.name || (is_integer && dtype->bits == 8 * format.bytes()))) return copy_elements;
  return is_integer && dtype->bytes() > format.bytes() ? code_reader(*dtype, format) : nullptr;
}

bool holds_every_value(const Format& wide, const Format& to) {
  return wide.precision() >= to.precision() && wide.quantum <= to.quantum && wide.largest() >= to.largest() &&
         wide.lowest() <= to.lowest();
}

std::optional<Format> format_of(const std::string& dtype) {
  // An element that holds two codes is no value of their format.
  if (dtype.ends_with("_x2")) return std::nullopt;
  try {
    return parse_format(dtype);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

Signature with_holder(Signature signature) {
  // A byte that holds two results has no value.
  if (signature.shape.packing != Packing::none) signature.output = Output::code;
  if (signature.output == Output::code) return signature;
  const Format& to = signature.to;
  const Format holder = parse_format("binary64");
  if (!holds_every_value(holder, to) || to.precision() == holder.precision() || to.quantum == holder.quantum) {
    throw InputError(fmt::format(
        "values of {} are too wide to be judged exactly in Python: return their codes, and add --output code",
        to.name));
  }
  signature.holder = holder;
  return signature;
}

Reader reader_for(const Signature& signature, const std::string& dtype) {
  const Format& to = signature.to;
  const std::optional<Format> format = format_of(dtype);
  const bool is_integer = format && format->is_fixed();
  if (signature.shape.packing != Packing::none) {
    if (dtype.ends_with("_x2")) return copy_elements;
    if (is_integer && format->bits >= 8) return reader_of_codes(format, parse_format("uint8"));
    throw KernelError(fmt::format("returns {}, not the bytes that hold two results each", dtype));
  }
  if (signature.output == Output::code) {
    if (Reader reader = reader_of_codes(format, to)) return reader;
    throw KernelError(fmt::format("returns {}, which cannot hold the codes of {}{}", dtype, to.name,
                                  format && !is_integer ? ": if these are values, drop --output code" : ""));
  }
  if (dtype == fmt::format("float{}", 8 * sizeof(long double))) return each_element<long double>(narrow);
  if (format && (format->name == signature.from.name || holds_every_value(*format, to))) return value_reader(*format);
  throw KernelError(fmt::format("returns {}, which cannot hold the values of {}{}", dtype, to.name,
                                is_integer ? ": if these are codes, add --output code" : ""));
}

Reader reader_for(const Port& port, const std::string& dtype) {
  const std::optional<Format> format = format_of(dtype);
  if (Reader reader = reader_of_codes(format, port.format)) return reader;
  if (format && (!format->is_fixed() || port.format.is_fixed())) return encoding_reader(*format, port);
  throw KernelError(fmt::format("returns its {} as {}, which holds neither the codes nor the values of {}", port.name,
                                dtype, port.format.name));
}

}  // namespace sraudit::python
