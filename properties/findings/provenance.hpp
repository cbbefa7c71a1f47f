#pragma once

#include <sraudit/adapters/kernel.hpp>
#include <sraudit/properties/options.hpp>
#include <sraudit/properties/result.hpp>

namespace sraudit {

/// The value of `algorithm_identified`.
std::string identified_text(const Result& result);

/// Adds the entries that every kind of audit has.
void add_audit_provenance(Result& result, const Options& options);

/// Adds what is needed to repeat an audit to a result whose other fields are filled. Entries that it has stay, and
/// then the kernel's own come first. `kernel` is null where nothing ran, and `result.kernel` may then name a capture.
void add_provenance(Result& result, const Options& options, const Kernel* kernel);

}  // namespace sraudit
