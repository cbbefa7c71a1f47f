#pragma once

#include <sraudit/properties/result.hpp>

/// Whether each verdict follows from what is under it.
namespace sraudit {

/// A case that fails or is stale fails the suite. Otherwise one that is inconclusive or did not run leaves it open.
Verdict verdict_of(const std::vector<SuiteCase>& cases);

/// The first thing in it that no audit or suite could have written, with its place: "checks[2].verdict is pass, ...".
std::optional<std::string> contradiction_in(const Result& result);
std::optional<std::string> contradiction_in(const SuiteResult& suite);

}  // namespace sraudit
