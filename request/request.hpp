#pragma once

#include <sraudit/properties/estimator.hpp>
#include <sraudit/properties/optimizer.hpp>
#include <sraudit/properties/options.hpp>
#include <sraudit/request/arguments.hpp>

/// What the options of an audit ask for.
namespace sraudit {

struct AuditRequest {
  KernelRequest kernel;
  Options options;
};

/// The options of `audit`; those that say what a capture's rows are of and should be; and those of a named contract.
std::vector<Option> audit_options();
std::vector<Option> capture_options();
std::vector<Option> contract_options();
std::vector<Option> joined(std::initializer_list<std::vector<Option>> groups);

/// The code of an input that an option gives as a 0x code, or as a value to take the nearest of. Throws
/// InputError.
Code input_code(const Arguments& arguments, const std::string& option, const Format& from);

/// Reads whichever of the options of `sraudit audit` are there. The Python module's keywords are read here too.
/// Throws InputError.
AuditRequest audit_request(const Arguments& arguments, bool is_python);

/// Those of an audit that the audit of a mean has too. Throws InputError.
UnbiasedOptions unbiased_options(const Arguments& arguments);
/// Those of `sraudit optimizer` that the engine needs. Throws InputError.
OptimizerOptions optimizer_options(const Arguments& arguments);

/// Adds the flags of a finding's `accept` to a request. Throws InputError.
void declare(const std::string& flags, AuditRequest& request);

/// Throws InputError, or NoEffect, for an option that is set and is not for that kind of kernel.
void require_applicable(const Options& options, const Shape& shape, const Arguments& given = {});

}  // namespace sraudit
