#include <future>
#include <sraudit/adapters/files/capture_file.hpp>
#include <sraudit/cli/commands.hpp>
#include <sraudit/cli/deliver.hpp>
#include <sraudit/properties/capture.hpp>
#include <sraudit/properties/findings/provenance.hpp>
#include <sraudit/request/request.hpp>
#include <sraudit/request/values.hpp>
#include <sraudit/supervisor/interruption.hpp>

namespace sraudit::cli {
namespace {

int run_verify(const Arguments& arguments, const Output& output) { return deliver(verify_result(arguments), output); }

}  // namespace

Result verify_result(const Arguments& arguments) {
  const auto [request, options] = audit_request(arguments, false);
  const Signature signature = request.signature();
  validate_capture(options, signature);
  const std::string& path = arguments["CAPTURE"];
  const auto rows = open_capture({path, arguments.find("--digits").value_or(""), whole_number(arguments, "--rows", 1),
                                  [] { return interruption() != 0; }},
                                 signature);
  // Hashing the file takes half as long as judging it, so the two run side by side.
  auto hashed = std::async(std::launch::async, [&path] {
    Result file{.kernel = path == "-" ? "" : path};
    add_provenance(file, {}, nullptr);
    return file.provenance.extract("capture_sha256");
  });
  Result result = verify(signature, *rows, options);
  result.provenance.insert(hashed.get());
  result.kernel = path == "-" ? "standard input" : path;
  return result;
}

Command verify_command() { return {verify_syntax(), run_verify}; }

}  // namespace sraudit::cli
