#pragma once

#include <sraudit/oracle/format.hpp>
#include <string_view>
#include <vector>

namespace sraudit {

struct NamedFormat {
  Format format;
  std::vector<std::string_view> aliases;
};

/// The formats that have a name of their own.
const std::vector<NamedFormat>& named_formats();

/// A name or alias in any letter case, a P3109 name (binary8p3se), an integer (int12, uint4), or a description
/// (float:e=4,m=3,bias=7,specials=fn or fixed:bits=16,frac=8). Throws InputError on anything else.
Format parse_format(std::string_view name);

/// Empty unless a library's name for a dtype is that of a floating-point format.
std::optional<Format> float_format(std::string_view dtype);

}  // namespace sraudit
