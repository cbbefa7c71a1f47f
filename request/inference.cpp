#include <sraudit/request/inference.hpp>

#include <fmt/ranges.h>
#include <sraudit/request/parser.hpp>

namespace sraudit {

bool needs_inference(const Arguments& arguments) {
  return !arguments.find("--from") || !arguments.find("--to") || !arguments.find("--random");
}

Arguments completed(const Arguments& typed, const std::vector<Inferred>& inferred) {
  if (inferred.empty()) return typed;
  std::vector<std::string> words = typed.words;
  for (const Inferred& one : inferred)
    words.insert(words.begin() + 1, one.value.empty() ? one.option : one.option + "=" + one.value);
  Arguments arguments = parse(words);
  arguments.python = typed.python;
  return arguments;
}

void state_inferred(Result& result, const Arguments& completed, std::vector<Inferred> inferred) {
  // The adapter reads annotations by itself, where nothing else is missing.
  const std::string arrays = result.provenance.contains("arrays") ? result.provenance.at("arrays") : "numpy";
  if (const std::string library = arrays.substr(0, arrays.find(' ')); !completed.find("--array") && library != "numpy")
    inferred.push_back({"--array", library, "from its parameters"});
  if (inferred.empty()) return;
  std::vector<std::string> clauses;
  clauses.reserve(inferred.size());
  for (const auto& [option, value, reason] : inferred)
    clauses.push_back(fmt::format("{}{}{} ({})", option, value.empty() ? "" : " ", value, reason));
  result.facts.insert(result.facts.begin(), {"inferred", fmt::format("{}", fmt::join(clauses, ", "))});
}

}  // namespace sraudit
