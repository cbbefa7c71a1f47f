#include <sraudit/request/arguments.hpp>

#include <cstring>

namespace sraudit {

std::string typed_name(const Option& option) { return {option.name, std::strcspn(option.name, "{")}; }

bool has_default_value(const Option& option) { return typed_name(option) != option.name; }

std::map<std::string, Option> keys_of(const std::vector<Option>& options) {
  std::map<std::string, Option> keys;
  for (const Option& option : options) {
    if (option.name[0] == '-') keys.emplace(typed_name(option).substr(2), option);
  }
  return keys;
}

}  // namespace sraudit
