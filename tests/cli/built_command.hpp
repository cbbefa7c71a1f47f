#pragma once

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

/// The built command, run as a user runs it.
namespace built_command {

using Json = nlohmann::json;

struct Ran {
  int status = -1;
  std::string output;

  Json json() const { return Json::parse(output); }
};

inline Ran shell(const std::string& command) {
  FILE* pipe = popen(("PATH='" COMMAND_FOLDER "':$PATH; " + command).c_str(), "r");
  Ran ran;
  for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;) ran.output += static_cast<char>(letter);
  const int status = pclose(pipe);
  ran.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  return ran;
}

/// Each test has a folder of its own, with copies of the files that a released version stored.
class WithReleasedFiles : public testing::Test {
 protected:
  WithReleasedFiles() { std::filesystem::copy(RELEASED, folder); }
  ~WithReleasedFiles() override { std::filesystem::remove_all(folder); }

  /// The output holds the errors too.
  Ran run(const std::string& command) const {
    return shell("cd '" + folder.string() + "' && { " + command + "; } 2>&1");
  }

  std::string text_of(const std::string& name) const {
    std::ifstream file(folder / name, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  std::filesystem::path folder = testing::TempDir() + "sraudit-files-" + std::to_string(getpid());
};

}  // namespace built_command
