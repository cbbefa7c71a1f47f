// The state that a kernel's process is given, what outlives it, and the system's limits, through the built command.
#include <pty.h>

#include "proofs.hpp"

namespace sraudit {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

const std::string one_input = " --from binary16 --to e5m2 --random bits:8 --at 1.125";
const std::string long_proof = " --from binary16 --to e5m2 --random bits:22 --effort complete";

class Isolation : public Proofs {
 protected:
  Isolation() {
    std::ofstream(folder / "cast.pl")
        << R"($| = 1; print "sraudit text\n"; while (<STDIN>) { for (1 .. hex) { ($x, $w) = map hex, split " ", <STDIN>;)"
           R"( printf "%x\n", (($x & 0x7fff) > 0x7c00 ? $x | 0x200 : $x + ($w & 0xff)) >> 8 } print "end\n" })";
  }

  std::vector<pid_t> helpers() const {
    std::ifstream file(folder / "helpers");
    return {std::istream_iterator<pid_t>(file), {}};
  }

  bool helpers_are_gone() const {
    return std::ranges::all_of(helpers(), [](pid_t helper) { return kill(helper, 0) != 0; });
  }

  /// Runs an audit in the foreground of a new terminal, on which `keys` are typed once the file `ready` is there.
  Ran on_terminal(const std::string& settings, const std::string& arguments, const std::string& keys,
                  const std::string& ready = ".") {
    const std::string line = fmt::format("cd '{}' && exec env {} '{}' audit {} --json - >out", folder.string(),
                                         settings, command, arguments);
    int terminal = -1;
    const pid_t process = forkpty(&terminal, nullptr, nullptr, nullptr);
    if (process == 0) execl("/bin/sh", "sh", "-c", line.c_str(), nullptr), _exit(127);
    EXPECT_TRUE(eventually([&] { return fs::exists(folder / ready); }));
    EXPECT_EQ(write(terminal, keys.data(), keys.size()), keys.size());
    std::string shown;
    for (char letter = 0; read(terminal, &letter, 1) == 1;) shown += letter;
    Ran ran = finish(process);
    close(terminal);
    ran.errors = shown;
    return ran;
  }

  void expect_one_line(const std::string& limit, const std::string& arguments, const std::string& advice) const {
    const Ran ran = run("prlimit " + limit, arguments);
    EXPECT_EQ(ran.status, 2) << arguments;
    EXPECT_THAT(ran.errors, HasSubstr(advice));
    EXPECT_EQ(std::ranges::count(ran.errors, '\n'), 1) << ran.errors;
  }
};

TEST_F(Isolation, AKernelMayPrintWhateverHasBecomeOfStandardError) {
  for (const char* streams : {"2>&1 | head -1", "2>&-", "2>/dev/full", "2>&1 | (sleep 2; cat)"}) {
    fs::remove(folder / "out");
    const Ran ran = finish(start_shell(fmt::format(
        "{{ {{ '{}' audit ./k.so:prints {} --timeout 1 --json - >out; }} {}; }} >err", command, one_input, streams)));
    EXPECT_EQ(ran.result().verdict, Verdict::pass) << streams;
  }
  EXPECT_THAT(run("", "./k.so:prints" + one_input).errors, AllOf(HasSubstr("hello\n"), HasSubstr("a call\n")));
}

TEST_F(Isolation, AKernelCanEndItsHelpersWhateverSignalsTheAuditInherits) {
  for (const char* inherited : {"", "--ignore-signal", "--block-signal"})
    EXPECT_EQ(run(inherited, "./k.so:ends_helpers" + one_input).status, 0) << inherited;
}

TEST_F(Isolation, HelpersEndWithTheAudit) {
  EXPECT_EQ(run("", "./k.so:leaves_helpers" + one_input).status, 0);
  EXPECT_EQ(helpers().size(), 3);
  EXPECT_TRUE(helpers_are_gone());

  fs::remove(folder / "helpers");
  EXPECT_EQ(run("", "'exec:(setsid sleep 200 & echo $! >helpers); perl cast.pl'" + one_input).status, 0);
  EXPECT_EQ(helpers().size(), 1);
  EXPECT_TRUE(helpers_are_gone());
}

TEST_F(Isolation, HelpersEndWithAnAuditThatIsKilled) {
  for (const int signal : {SIGKILL, SIGHUP, SIGTERM}) {
    for (const int whom : {1, -1}) {
      fs::remove(folder / "helpers");
      const pid_t audit = start("PACE=1e7", "./k.so:leaves_helpers" + long_proof);
      ASSERT_TRUE(eventually([&] { return helpers().size() == 3; }));
      kill(whom * audit, signal);
      finish(audit);
      EXPECT_TRUE(eventually([&] { return helpers_are_gone(); })) << signal << " to " << whom;
    }
  }
}

TEST_F(Isolation, AKernelIsNotJudgedOnceAnInterruptionHasEndedItsHelper) {
  const Ran cut = signal_after_saving("PACE=2e7", "./k.so:needs_helper --threads 1" + long_proof, SIGINT);
  EXPECT_EQ(cut.status, 3) << cut.json;
  EXPECT_THAT(contents(folder / "saved"), Not(HasSubstr("\"stray\"")));
}

TEST_F(Isolation, AKernelMayReadTheTerminal) {
  EXPECT_EQ(on_terminal("", "./k.so:reads_terminal" + one_input, "y\n").status, 0);
  EXPECT_EQ(on_terminal("", "'exec:read word </dev/tty && perl cast.pl'" + one_input, "y\n").status, 0);
}

TEST_F(Isolation, CtrlCInterruptsTheAudit) {
  const Ran cut = on_terminal("PACE=2e7", "./k.so:leaves_helpers" + long_proof, "\x03", "helpers");
  EXPECT_EQ(cut.status, 3);
  EXPECT_TRUE(helpers_are_gone());
  const Ran asking =
      on_terminal("", "'exec:stty echo </dev/tty; touch asks; read word </dev/tty'" + one_input, "\x03", "asks");
  EXPECT_THAT(asking.errors, HasSubstr("interrupted"));
}

TEST_F(Isolation, ProgressNeedsNoEscapeCodes) {
  const Ran ran = on_terminal("TERM=dumb PACE=1e7", proof + " --random bits:8 --threads 1", "");
  EXPECT_THAT(ran.errors, AllOf(HasSubstr("evaluations, about"), Not(HasSubstr("\x1b"))));
}

TEST_F(Isolation, TheShellOfASlurmStepIsKnownByItsTerminal) {
  const std::string step = "SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0 SLURM_TASK_PID=1 SLURM_PTY_PORT=1 PMI_SIZE=4";
  EXPECT_EQ(on_terminal(step, "./k.so:halves" + one_input, "").status, 0);
}

TEST_F(Isolation, ALimitIsNamedInOneLineAndNotBlamedOnTheKernel) {
  expect_one_line("--fsize=4096", "./k.so:keeps_log" + one_input, "raise the limit on file size (ulimit -f)");
  expect_one_line("--fsize=4096", "'exec:head -c 9999 /dev/zero >log && perl cast.pl'" + one_input, "ulimit -f");
  expect_one_line("--cpu=1", "./k.so:halves --threads 1" + long_proof, "processor time (ulimit -t)");
  expect_one_line("--nofile=10", "'exec:perl cast.pl'" + one_input, "open files (ulimit -n)");
  expect_one_line("--nofile=18",
                  "'exec:perl cast.pl' --from binary16 --to e5m2 --random bits:32 --threads 8 --budget 2^20",
                  "open files (ulimit -n), or lower --threads");
}

TEST_F(Isolation, TheLimitOnAddressSpaceIsNamedToo) {
  if (finish(start_shell(fmt::format("prlimit --as=1000000000 '{}' --version >out 2>err", command))).status != 0)
    GTEST_SKIP() << "a sanitizer needs more address space";
  expect_one_line("--as=1000000000", proof, "address space (ulimit -v)");
  expect_one_line("--as=4000000000", "./k.so:needs_memory" + one_input, "address space (ulimit -v)");
  expect_one_line("--as=3000000000 --stack=8388608", proof + " --threads 256", "or lower --threads");
}

TEST_F(Isolation, ACheckpointThatPassesTheLimitOnFileSizeCostsNoVerdict) {
  const Ran ran = finish(start_shell(fmt::format(
      "prlimit --fsize=4096 '{}' audit {} --random bits:8 --checkpoint saved >/dev/null 2>err", command, proof)));
  EXPECT_EQ(ran.status, 0);
  EXPECT_THAT(ran.errors, AllOf(HasSubstr("cannot write the checkpoint 'saved'"), HasSubstr("ulimit -f")));
  for (const fs::path& file : fs::directory_iterator(folder)) EXPECT_FALSE(file.filename().string().starts_with('.'));
}

}  // namespace
}  // namespace sraudit
