#include <gmock/gmock.h>
#include <sys/wait.h>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <sraudit/adapters/pipe/process.hpp>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <thread>

namespace sraudit {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

KernelRequest request_for(const std::string& command, const std::string& random = "bits:16", Shape shape = {}) {
  return {.name = "exec:" + command,
          .from = parse_format("binary32"),
          .to = parse_format("bfloat16"),
          .randomness = Randomness::parse(random),
          .shape = std::move(shape)};
}

/// A text kernel that runs `row` on the numbers of each row, which are $x and $w, and `last` after each call.
std::string script(const std::string& row, const std::string& last = R"(print "end\n")") {
  return R"(perl -e '$| = 1; print "sraudit text\n"; while (<STDIN>) { ($n) = split; for (1 .. hex $n) {)"
         R"( ($x, $w) = map hex, split " ", <STDIN>; )" +
         row + " } " + last + " }'";
}

constexpr const char* truncates = R"(printf "%x\n", $x >> 16;)";

template <class T>
Column column_of(std::vector<T>& values) {
  return {reinterpret_cast<std::byte*>(values.data()), sizeof(T)};
}

std::vector<std::uint16_t> run(Kernel& kernel, std::vector<std::uint32_t> x) {
  std::vector<std::uint32_t> words(x.size());
  std::vector<std::uint16_t> y(x.size());
  kernel.run({x.size(), {column_of(x)}, {column_of(y)}, column_of(words)});
  return y;
}

TEST(Pipe, ACallLargerThanBothPipesDoesNotDeadlock) {
  // The padding makes the answer, which comes row by row, overflow its pipe while the call is still being sent.
  const auto kernel = open_process(request_for(script(R"(printf "%40x\n", $x >> 16;)")));
  std::vector<std::uint32_t> x(80'000);
  std::vector<std::uint16_t> expected(x.size());
  std::iota(expected.begin(), expected.end(), 0);
  std::ranges::transform(expected, x.begin(), [](std::uint32_t code) { return code << 16; });
  EXPECT_EQ(run(*kernel, x), expected);
  EXPECT_THAT(run(*kernel, {}), ElementsAre());
}

TEST(Pipe, BannersCommentsPrefixesAndCarriageReturnsChangeNothing) {
  const auto kernel = open_process(request_for(
      "echo Simulator 1.0; " + script(R"(printf "# x=$x\n\n 0X%04X \r\n", $x >> 16;)", R"(print "end\r\n")")));
  EXPECT_THAT(run(*kernel, {0x3fab0000, 0x10000}), ElementsAre(0x3fab, 1));
}

TEST(Pipe, AByteOrderMarkMayComeBeforeTheGreeting) {
  const auto kernel = open_process(
      request_for(R"(printf '\357\273\277'; )" + script(R"(printf "%x\n", $x >> 16;)", R"(print "end\n")")));
  EXPECT_THAT(run(*kernel, {0x3fab0000}), ElementsAre(0x3fab));
}

TEST(Pipe, ARowHoldsAGroupAndTheHeaderWhatTheCallShares) {
  const Format byte = parse_format("uint8");
  const Shape shape{.op = Op::block,
                    .operands = {{"g", byte, 0}},
                    .results = {{"scale", byte, 4}, {"top", byte, 0}},
                    .packing = Packing::low_first};
  // Each byte of y is the sum of two inputs, a scale is its row's length, and `top` sums the header's other numbers.
  const auto kernel = open_process(request_for(
      R"(perl -e '$| = 1; print "sraudit text\n"; while (<STDIN>) { ($n, $seed, $offset, $g) = map hex, split;)"
      R"( for (1 .. ($n + 3) / 4) { @x = map hex, split " ", <STDIN>; $length = @x;)"
      R"( printf "%x ", (shift(@x) + shift(@x)) % 256 while @x; printf "%x\n", $length })"
      R"( printf "%x\nend\n", $seed + $offset + $g }')",
      "seed+offset", shape));
  std::vector<std::uint32_t> x{1, 2, 3, 4, 5, 6, 7};
  std::vector<std::uint8_t> g{100};
  std::vector<std::uint8_t> y(4);
  std::vector<std::uint8_t> scales(2);
  std::vector<std::uint8_t> top(1);
  kernel->run({7, {column_of(x), column_of(g)}, {column_of(y), column_of(scales), column_of(top)}, {}, 10, 20});
  EXPECT_THAT(y, ElementsAre(3, 7, 11, 7));
  EXPECT_THAT(scales, ElementsAre(4, 3));
  EXPECT_THAT(top, ElementsAre(130));
}

/// A binary kernel with two lanes that answers each input plus its word, in Perl's pack format `result`.
std::string binary_script(const std::string& result) {
  return R"(perl -e '$| = 1; print "sraudit binary\n"; while (read STDIN, $h, 24) { ($n) = unpack "Q", $h;)"
         R"( read STDIN, $x, 4 * $n; read STDIN, $w, 2 * $n; @x = unpack "L*", $x; @w = unpack "L*", $w;)"
         R"( print pack(")" +
         result + R"(*", map { $x[$_] + $w[$_ / 2] } 0 .. $n - 1), "end\n" }')";
}

TEST(Pipe, TheBinaryFormCarriesAWordForEachGroupOfLanes) {
  const auto kernel = open_process(request_for(binary_script("S"), "bits:32", {.lanes = 2}));
  std::vector<std::uint32_t> x{1, 2, 3, 4};
  std::vector<std::uint32_t> words{10, 20};
  std::vector<std::uint16_t> y(4);
  kernel->run({4, {column_of(x)}, {column_of(y)}, column_of(words)});
  EXPECT_THAT(y, ElementsAre(11, 12, 23, 24));
  EXPECT_FALSE(kernel->speaks_text());
  EXPECT_THAT([] { open_process(request_for(binary_script("L"), "bits:32", {.lanes = 2})); },
              ThrowsMessage<InputError>(HasSubstr("width of a result")));
}

TEST(Pipe, AProgramThatCannotSpeakIsRefusedWithTheCause) {
  const std::vector<std::pair<std::string, std::string>> programs{
      {"", "names no command"},
      {"./no-such-program", "not found"},
      {"true", "must first write"},
      {"yes", "writes a megabyte"},
      {"echo sraudit text; kill -SEGV $$", "crashes (signal 11"},
      {"echo sraudit text; exec cat", "too wide"},
      {script(R"(print "1.0\n";)"), "no hexadecimal code"},
      {script(R"(print $x >> 24, " 0\n";)"), "too many numbers"},
      {script(std::string(truncates) + truncates), "too many rows"},
      {script(std::string("next if $_ == 1; ") + truncates), "too few rows"},
      {script(truncates, R"(print "end\n"; exit)"), "exits with status 0"}};
  for (const auto& program : programs) {
    EXPECT_THAT([&] { open_process(request_for(program.first)); },
                ThrowsMessage<InputError>(HasSubstr(program.second)));
  }
  KernelRequest narrow = request_for(script(R"(print "56\n";)"));
  narrow.to = parse_format("e4m3");
  EXPECT_THAT([&] { open_process(narrow); }, ThrowsMessage<InputError>(HasSubstr("answers in decimal")));
}

TEST(Pipe, AStallIsToldFromABuffer) {
  const std::vector<std::pair<std::string, std::string>> programs{
      {"cat", "gives no greeting"},
      {R"(perl -e 'print "sraudit text\n"; 1 while <STDIN>')", "buffers its output"},
      {script(std::string("$| = 0; ") + truncates), "buffers its output"},
      {script(truncates, ""), "32 of 32 rows but not the line 'end'"}};
  for (const auto& program : programs) {
    EXPECT_THAT([&] { open_process(request_for(program.first), 0.5); },
                ThrowsMessage<InputError>(HasSubstr(program.second)));
  }
}

TEST(Pipe, ASlowAnswerThatKeepsComingIsNoStall) {
  const auto kernel =
      open_process(request_for(script(std::string("select undef, undef, undef, 0.1 if $x == 0; ") + truncates)), 1);
  EXPECT_EQ(run(*kernel, std::vector<std::uint32_t>(15)).size(), 15);
}

TEST(Pipe, DyingOnOneInputIsTheKernelsFailureAndTheNextCallStartsAfresh) {
  const auto kernel = open_process(request_for(script(std::string(R"(die "no zeros\n" if $x == 0; )") + truncates)));
  EXPECT_THAT([&] { run(*kernel, {1, 0}); },
              ThrowsMessage<KernelError>(AllOf(HasSubstr("exits with status"), HasSubstr("no zeros"))));
  EXPECT_THAT(run(*kernel, {0x50000}), ElementsAre(5));
}

TEST(Pipe, StallingOnOneInputIsAHang) {
  const auto kernel = open_process(request_for(script(std::string("1 while $x == 0 && <STDIN>; ") + truncates)), 0.5);
  EXPECT_THROW(run(*kernel, {0}), KernelHang);
}

bool ends_soon(pid_t process) {
  for (int look = 0; look < 500; ++look) {
    std::string status;
    std::getline(std::ifstream("/proc/" + std::to_string(process) + "/stat"), status);
    if (status.empty() || status.find(") Z") != std::string::npos) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return false;
}

TEST(Pipe, WhatTheCommandStartedEndsWithTheAuditEvenIfThatIsKilled) {
  const std::string file = testing::TempDir() + "sraudit-orphan-" + std::to_string(getpid());
  for (const bool is_killed : {false, true}) {
    const pid_t audit = fork();
    if (audit == 0) {
      auto kernel = open_process(request_for("sleep 100 & echo $! >'" + file + "'; " + script(truncates)));
      if (is_killed) raise(SIGKILL);
      kernel.reset();
      _exit(0);
    }
    waitpid(audit, nullptr, 0);
    pid_t sleeper = 0;
    ASSERT_TRUE(std::ifstream(file) >> sleeper);
    std::filesystem::remove(file);
    EXPECT_TRUE(ends_soon(sleeper));
  }
}

}  // namespace
}  // namespace sraudit
