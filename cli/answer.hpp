#pragma once

#include <nlohmann/json.hpp>
#include <sraudit/cli/output.hpp>

namespace sraudit::cli {

using Json = nlohmann::ordered_json;

/// Writes the answer of a command that cannot fail a kernel, and returns its exit status.
inline int answer(const Output& output, const std::string& text, const Json& json,
                  const std::function<std::string()>& page = {}) {
  output.write(text, [&](Form form) { return form == Form::json ? json.dump(2) + "\n" : page(); });
  return 0;
}

}  // namespace sraudit::cli
