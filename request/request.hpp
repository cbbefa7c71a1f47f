#pragma once

#include <sraudit/properties/options.hpp>
#include <sraudit/request/arguments.hpp>

/// The options that several commands share, and what they ask for.
namespace sraudit {

struct AuditRequest {
  KernelRequest kernel;
  Options options;
};

/// The formats, the randomness and the arrays of a cast.
std::vector<Option> signature_options();
/// What a cast claims, and the false-alarm rate at which that is judged.
std::vector<Option> contract_options();
std::vector<Option> joined(std::initializer_list<std::vector<Option>> groups);

/// The code of an input that an option gives as a 0x code, or as a value to take the nearest of. Throws
/// InputError.
Code input_code(const Arguments& arguments, const std::string& option, const Format& from);

/// Reads whichever of the options of `sraudit audit` are there. The Python module's keywords are read here too.
/// Throws InputError.
AuditRequest audit_request(const Arguments& arguments, bool is_python);

}  // namespace sraudit
