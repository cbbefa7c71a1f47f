#pragma once

#include <nlohmann/json.hpp>
#include <sraudit/cli/output.hpp>

namespace sraudit::cli {

using Json = nlohmann::ordered_json;

/// Writes the answer of a command that cannot fail a kernel, and returns its exit status.
inline int answer(const Output& output, const std::string& text, const Json& json) {
  output.write(text, output.wants_json() ? json.dump(2) + "\n" : "");
  return 0;
}

}  // namespace sraudit::cli
