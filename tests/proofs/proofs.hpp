#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <sraudit/reports/json.hpp>
#include <thread>

namespace sraudit {

namespace fs = std::filesystem;

/// 2^28 cases in 64 units or more, with the words of each input in two of them.
inline const std::string proof =
    "./k.so:halves --from binary16 --to e5m2 --random bits:12 --effort complete --longest 2^21";
inline const std::string device_proof =
    "./k.so:on_device --from binary16 --to e5m2 --random bits:11 --effort complete --longest 2^21";
inline const std::string swept =
    "./k.so:wide --from float:e=5,m=20 --to e5m2 --random bits:32 --effort sweep --longest 2^21";

inline std::string contents(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

struct Ran {
  int status = -1;
  std::string json;
  std::string errors;

  Result result() const { return result_from_json(json); }
  std::string report() const {
    Result whole = result();
    whole.provenance.erase("threads");
    whole.provenance.erase("seconds");
    return to_json(whole);
  }
};

/// Each test has a folder of its own, with a copy of the kernels.
class Proofs : public testing::Test {
 protected:
  Proofs() {
    std::string pattern = fs::temp_directory_path() / "sraudit-XXXXXX";
    folder = mkdtemp(pattern.data());
    fs::copy_file(KERNELS, folder / "k.so");
  }
  ~Proofs() override { fs::remove_all(folder); }

  /// Whether it came to hold within a minute.
  static bool eventually(const std::function<bool()>& holds) {
    for (int look = 0; look < 6000 && !holds(); ++look) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return holds();
  }

  pid_t start(const std::string& prefix, const std::string& arguments) const {
    return start_shell(
        fmt::format("exec env {} '{}' audit {} --json - >out 2>err </dev/null", prefix, command, arguments));
  }

  /// The process leads a group, as under a shell with job control.
  pid_t start_shell(const std::string& script) const {
    const std::string line = fmt::format("cd '{}' || exit; {}", folder.string(), script);
    const pid_t process = fork();
    if (process != 0) return process;
    setpgid(0, 0);
    execl("/bin/sh", "sh", "-c", line.c_str(), nullptr);
    _exit(127);
  }

  Ran finish(pid_t process) const {
    int status = 0;
    waitpid(process, &status, 0);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, contents(folder / "out"), contents(folder / "err")};
  }

  Ran run(const std::string& prefix, const std::string& arguments) const { return finish(start(prefix, arguments)); }

  bool has_saved_work() const { return contents(folder / "saved").find("\"cases\"") != std::string::npos; }

  /// Signals an audit once it has added work to the checkpoint `saved`, and a little later.
  Ran signal_after_saving(const std::string& prefix, const std::string& arguments, int signal, int delay = 0) const {
    const std::string before = contents(folder / "saved");
    const pid_t process = start(prefix, arguments + " --checkpoint saved");
    EXPECT_TRUE(eventually([&] { return has_saved_work() && contents(folder / "saved") != before; }));
    std::this_thread::sleep_for(std::chrono::milliseconds(delay));
    kill(-process, signal);
    return finish(process);
  }

  void expect_refusal(const std::string& prefix, const std::string& arguments, const std::string& cause) const {
    const std::string before = contents(folder / "saved");
    const Ran ran = run(prefix, arguments + " --checkpoint saved");
    EXPECT_EQ(ran.status, 2) << cause;
    EXPECT_THAT(ran.errors, testing::HasSubstr(cause));
    EXPECT_EQ(contents(folder / "saved"), before) << cause;
  }

  fs::path folder;
  std::string command = COMMAND;
};

}  // namespace sraudit
