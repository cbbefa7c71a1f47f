#include <sraudit/cli/handover.hpp>

#include <unistd.h>
#include <sraudit/adapters/pipe/child_process.hpp>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit::cli {
namespace {

/// As `python3 -m sraudit`, but a missing package gives the advice and status 2: Python's own 1 would mean a fail.
constexpr const char* launcher = R"py(
import sys
advice = sys.argv.pop(1)
try:
    from sraudit.__main__ import main
except ImportError as error:
    print(f"sraudit: {advice} ({sys.executable}: {error})", file=sys.stderr)
    sys.exit(2)
sys.exit(main())
)py";

}  // namespace

bool has_python_package() {
  ChildProcess python("python3 -c 'import sraudit.__main__; print(\"found\")'", {});
  python.close_input();
  std::vector<std::string_view> nothing;
  std::string output;
  while (!python.has_ended()) python.exchange(nothing, output);
  return output.ends_with("found\n");
}

void hand_over_to_python(const std::vector<std::string>& words) {
  std::vector<const char*> argv{"python3", "-c", launcher, python_advice};
  for (const std::string& word : words) argv.push_back(word.c_str());
  argv.push_back(nullptr);
  execvp(argv.front(), const_cast<char* const*>(argv.data()));
  throw InputError(std::string(python_advice) + " (there is no python3 on the PATH)");
}

}  // namespace sraudit::cli
