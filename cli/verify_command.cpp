#include <future>
#include <sraudit/adapters/capture_file.hpp>
#include <sraudit/cli/capture_options.hpp>
#include <sraudit/cli/deliver.hpp>
#include <sraudit/cli/interruption.hpp>
#include <sraudit/cli/values.hpp>
#include <sraudit/properties/capture.hpp>
#include <sraudit/properties/provenance.hpp>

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

Command verify_command() {
  // clang-format off
  const std::vector<Option> capture{
    {"CAPTURE", "", "A CSV file, or - for standard input: x, y and, as the kernel has them, bits, seed, offset, call, index", Option::Use::required},
    {"--digits", "BASE", "What cells without 0x are: hex, binary or decimal codes, value, or exact for values that lost no digits in printing; COLUMN=BASE,... for single columns"},
    {"--rows", "N", "How many rows there must be, as 'sraudit vectors' states"},
  };
  return {"verify", "Judge results that were made elsewhere", run_verify,
     joined({capture, capture_options()}),
     "  sraudit verify results.csv --from binary32 --to bfloat16 --random bits:16\n"
     "  sraudit verify chip.csv --from binary32 --to e4m3 --random bits:32 --expect amd-rdna4\n"
     "  ./bench | sraudit verify - --from binary32 --to e5m2 --random seed --digits hex\n\n"
     "Exit status: 0 pass, 1 fail, 2 could not run, 3 inconclusive.", Command::Forms::report};
  // clang-format on
}

}  // namespace sraudit::cli
