// `sraudit vectors` and `sraudit verify`, on files as people save them.
#include <gmock/gmock.h>
#include <unistd.h>
#include <bit>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <sraudit/adapters/mix.hpp>
#include <sraudit/cli/commands.hpp>
#include <sstream>

namespace sraudit {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Lines = std::vector<std::string>;

const std::string declared = "--from binary32 --to bfloat16 --random bits:16 --expect fastest:16 --layout low";

class Captures : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(path); }

  Result verify(const std::string& text, const std::string& flags = declared) const {
    std::ofstream(path, std::ios::binary) << text;
    std::istringstream split(flags);
    std::vector<std::string> words{"verify", path};
    for (std::string word; split >> word;) words.push_back(word);
    return cli::verify_result(parse(words));
  }

  std::string refusal(const std::string& text, const std::string& flags = declared) const {
    try {
      return "it is read: " + std::string(name_of(verify(text, flags).verdict));
    } catch (const std::invalid_argument& error) {
      return error.what();
    }
  }

  const std::string path = testing::TempDir() + "capture" + std::to_string(getpid()) + ".csv";
};

/// The lines of a file of outside data. None if it is not there.
Lines data(const char* name) {
  const char* folder = std::getenv("SRAUDIT_DATA");
  std::ifstream file(std::string(folder == nullptr ? "" : folder) + "/" + name);
  Lines lines;
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

std::string joined(const Lines& lines) {
  std::string text;
  for (const std::string& line : lines) text += line + "\n";
  return text;
}

std::vector<std::uint64_t> lines_named(const Result& result) {
  std::vector<std::uint64_t> lines;
  for (const Check& check : result.checks) {
    for (const Finding& finding : check.findings) lines.push_back(finding.witness.value_or(Witness{}).line.value_or(0));
  }
  return lines;
}

std::string in_utf16(const std::string& ascii, bool is_big_endian) {
  std::string text = is_big_endian ? "\xfe\xff" : "\xff\xfe";
  for (const char letter : ascii) text += is_big_endian ? std::string{'\0', letter} : std::string{letter, '\0'};
  return text;
}

TEST_F(Captures, EveryWayToSaveThemGivesTheSameVerdict) {
  const std::string clean = "x,bits,y\n0x3f808000,0x7fff,0x3f80\n0xbf808000,0x8000,0xbf81\n";
  const std::string quoted =
      "\"x\",\"bits\",\"y\",\"note\"\n\"0x3f808000\",=\"0x7fff\",\"0x3f80\",\"two\nlines, \"\"quoted\"\"\"\n"
      "# a remark\nx,bits,y,note\n -0x1.01p0 , 0x8000 , -1.00781 \n";
  for (const std::string& text : std::vector<std::string>{
           clean, in_utf16(clean, false), in_utf16(clean, true),
           "\xef\xbb\xbfX;BITS;Y;\r\n0X3F808000;0X7FFF;0X3F80;\r\n;;;\r\n0xBF808000;0x8000;0xBF81;\r\n",
           "Run 7, x and y\n\ny\tnote\tx\tbits\n0x3f80\ta, b\t0x3f808000\t32767\n0xbf81\t\t0xbf808000\t0x8000",
           "sep=;\rx;bits;y\r1,00390625;32767;1\r-1,00390625;32768.0;-1,0078125\r", quoted,
           "# x bits y\n32'h3f80_8000   16'b0111111111111111  16'h3f80\n// done\n32'hbf808000 'd32768 16'hbf81\n",
           "| x | bits | y |\n|---|--:|---|\n| 0x3f808000 | 0x7fff | 0x3f80 |\n| 0xbf808000 | 0x8000 | 0xbf81 |\n",
           "from,to,x,bits,y\nfloat32,bf16,0x3f808000,0x7fff,0x3f80\nbinary32,bfloat16,0xbf808000,0x8000,0xbf81\n"}) {
    const Result result = verify(text);
    EXPECT_EQ(result.verdict, Verdict::pass) << text;
    EXPECT_EQ(result.evaluations, 2U) << text;
    EXPECT_EQ(verify(text, declared + "-inverted").verdict, Verdict::fail) << text;
  }
}

TEST_F(Captures, BareDigitsAreReadOnlyInADeclaredBase) {
  const std::string hex = "x,bits,y\n40008000,7999,4000\n40008000,8000,4001\n";
  const std::string decimal = "x,bits,y\n1073774592,32767,16384\n1073774592,32768,16385\n";
  EXPECT_THAT(refusal(hex), HasSubstr("--digits"));
  EXPECT_THAT(refusal(decimal), HasSubstr("--digits"));
  EXPECT_THAT(refusal("x,bits,y\n0x40008000,7999,0x4000\n0x40008000,8000,0x4001\n"), HasSubstr("could be either"));
  EXPECT_THAT(refusal("x,bits,y\n0x40008000,0x0,4000\n"), HasSubstr("only bare digits"));
  EXPECT_EQ(verify(hex, declared + " --digits hex").verdict, Verdict::pass);
  EXPECT_EQ(verify(decimal, declared + " --digits decimal").verdict, Verdict::pass);
  EXPECT_EQ(verify("x,bits,y\n40008000,32768,4001\n", declared + " --digits hex,bits=decimal").verdict, Verdict::pass);
  EXPECT_EQ(verify("x,bits,y\n257,32768,258\n257,5,256\n").verdict, Verdict::pass);
}

TEST_F(Captures, ADamagedLineIsRefusedWithItsCause) {
  const std::string start = "x,bits,y\n0x3f808000,0x7fff,0x3f80\n0x3f808000,0x7ffe,0x3f80\n";
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {"0x3f808000,0x8000,0x3f", "cut short"},
           {"0x3f808000,0x80", "cut short"},
           {"0x3f808000,0x8000,\n", "has 2 cells"},
           {"0x3f808000,0x8000,1,5\n", "has 4 cells"},
           {"0x3f808000,,0x3f80\n", "bits is empty"},
           {"0x3f808000,0x8000,0xxxxx\n", "X or Z"},
           {"0x3f808000,zzzz,0x3f80\n", "X or Z"},
           {"0x3f808000,3.3E+04,0x3f80\n", "spreadsheet"},
           {"0x3f808000,0x10000,0x3f80\n", "does not fit 16 bits"},
           {"0x3f808000,0010,0x3f80\n", "padded with zeros"},
           {"3f808000,0x8000,0x3f80\n", "bare hexadecimal"},
           {"0x3f808000,0x8000,0x3f810000\n", "--output value"},
           {"1.00390625,0x8000,1.00390625\n", "no value of bfloat16 to its last digit"},
           {"1.0e39,0x8000,inf\n", "outside the range of binary32"},
           {"#N/A,0x8000,0x3f81\n", "no number"},
           {"Total\n", "has 1 cell"},
           {std::string(1 << 21, '7'), "longer than 1 MiB"}}) {
    EXPECT_THAT(refusal(start + line), testing::AllOf(HasSubstr("line 4: "), HasSubstr(cause))) << line.substr(0, 40);
  }
  EXPECT_THAT(refusal("x,bits,y,note\n0x0,0x0,0x0,\"open\n0x0,0x0,0x1,\n0x0,0x0,0x0,shut\"\n"),
              HasSubstr("opens on line 2"));
  EXPECT_THAT(refusal("x,bits,y,note\n0x0,0x0,0x0,\"open" + std::string(200, '\n') + "shut\"\n"),
              HasSubstr("opens on line 2"));
  EXPECT_THAT(refusal("x,bits,y\n0x0,0x0,0x0,\"a\n" + std::string(300'000, 'b') + "\"\n"), HasSubstr("'0x0,0x0,0x0,"));
  EXPECT_THAT(refusal("x,bits,y\n1.5,0x0,1.5\n2.0,0x0,2\n12.5,0x0,12"), HasSubstr("line 4: the file looks cut short"));
  EXPECT_THAT(refusal("0x0,0x0,0x1\n" + start), HasSubstr("after a row, on line 1"));
  EXPECT_THAT(refusal("to,x,bits,y\ne5m2,0x0,0x0,0x0\n"), HasSubstr("line 2: the column to says 'e5m2'"));
  EXPECT_THAT(refusal("x,bits\n0x0,0x0\n"), HasSubstr("add the kernel's results"));
  EXPECT_THAT(refusal("# x,bits,y\n# 0x0,0x0,0x0\n"), HasSubstr("every row is a comment, from line 2"));
  EXPECT_THAT(refusal("x,y,Y,bits\n"), HasSubstr("two columns are named y"));
  EXPECT_THAT(refusal("x\tbits\ty\n1,125\t0x0\t1,125\n"), HasSubstr("group thousands"));
  EXPECT_THAT(refusal(start, declared + " --rows 3"), HasSubstr("there are 2 rows"));
  EXPECT_THAT(refusal(start, "--from binary32 --to bfloat16 --random hidden"), HasSubstr("has no bits"));
  EXPECT_THAT(refusal(start, declared + " --op add"), HasSubstr("results of a cast"));
}

TEST_F(Captures, AColumnOfAnOperationOrAQuantiserIsRefused) {
  const auto with = [&](const std::string& name, const std::string& cell = "0x0") {
    return refusal("x,bits,y," + name + "\n0x3f808000,0x8000,0x3f81," + cell + "\n");
  };
  for (const char* name : {"x2", "X3", "x_2", "addend"})
    EXPECT_THAT(with(name), HasSubstr("a further operand")) << name;
  for (const char* name : {"scale", "block_scale", "Scale Inv", "amax"})
    EXPECT_THAT(with(name), HasSubstr("a scale")) << name;
  for (const char* name : {"zero_point", "zero-point", "zp"})
    EXPECT_THAT(with(name), HasSubstr("a zero point")) << name;
  EXPECT_THAT(with("op", "ADD"), HasSubstr("line 2: the column op says 'ADD'"));
  EXPECT_EQ(with("op", "cvt.rs"), "it is read: pass");
  for (const char* name : {"time", "timescale", "x_hex", "y2", "layer"})
    EXPECT_EQ(with(name), "it is read: pass") << name;
}

TEST_F(Captures, AnOptionWithoutEffectIsRefused) {
  const std::string text = "x,bits,y\n0x3f808000,0x8000,0x3f81\n";
  EXPECT_THAT(refusal(text, declared + " --digits index=hex"), HasSubstr("--digits names the column index"));
  EXPECT_THAT(refusal(text, "--from binary32 --to e2m1 --random bits:16 --pack low-first"), HasSubstr("--pack"));
  EXPECT_THROW(parse({"vectors", "--from=binary32", "--to=e2m1", "--pack=low-first"}), std::invalid_argument);
}

TEST_F(Captures, ADecimalIsRoundedOnlyOnce) {
  // The first lies just over a tie of binary32, and is that tie as a double.
  const std::string flags = "--from binary32 --to binary32 --random hidden";
  EXPECT_EQ(verify("x,y\n1.00000005960464477539062500001,0x3f800001\n1.000000059604644775390625,0x3f800000\n", flags)
                .check("exact-values")
                .verdict,
            Verdict::pass);
  EXPECT_EQ(verify("x,y\n-9007199254740993,0xffdfffffffffffff\n", "--from int64 --to int64 --random hidden")
                .check("exact-values")
                .verdict,
            Verdict::pass);
}

/// As printf gives it, or with no format in the fewest digits that read back.
std::string printed(std::uint32_t code, const std::string& format) {
  const auto value = std::bit_cast<float>(code);
  std::array<char, 64> text{};
  if (format.empty()) return {text.data(), std::to_chars(text.begin(), text.end(), value).ptr};
  return {text.data(), text.data() + std::snprintf(text.data(), text.size(), format.c_str(), value)};
}

/// Rows of a cast to bfloat16 that adds the low half of a word, less the bits that it loses. Results are values.
std::string printed_rows(const std::string& format, bool has_words, std::uint64_t size,
                         const std::function<std::uint64_t(std::uint64_t)>& input, std::uint32_t lost = 0) {
  std::string text = has_words ? "x,y,bits\n" : "x,y\n";
  for (std::uint64_t i = 0; i < size; ++i) {
    const auto x = static_cast<std::uint32_t>(input(i));
    const auto word = static_cast<std::uint32_t>(mix(i) & 0xffff);
    text += printed(x, format) + "," + printed((x + (word & ~lost)) & 0xffff0000, format);
    text += has_words ? "," + std::to_string(word) + "\n" : "\n";
  }
  return text;
}

std::uint64_t near_one(std::uint64_t i) { return 0x3e000000 + (mix(~i) & 0x83ffffff); }
std::uint64_t of_any_size(std::uint64_t i) { return 0x30000000 + (mix(~i) & 0x9fffffff); }

const std::string hidden = "--from binary32 --to bfloat16 --random hidden";

TEST_F(Captures, DigitsThatPrintingLostConvictNoKernel) {
  for (const char* format : {"%g", "%f", "%.5e", "%.4f", "%.3g", "%.2f"}) {
    for (const std::string output : {"", " --output value"}) {
      for (const auto input : {near_one, of_any_size}) {
        EXPECT_NE(verify(printed_rows(format, true, 5000, input), declared + output).verdict, Verdict::fail) << format;
        EXPECT_NE(verify(printed_rows(format, false, 5000, input), hidden + output).verdict, Verdict::fail) << format;
      }
    }
  }
  for (const auto& [text, flags] : std::vector<std::pair<std::string, std::string>>{
           {"x,y\n0.472,0.4688\n", "--from binary32 --to e4m3"},
           {"x,y\n1.75807,1.75807\n", "--from binary64 --to binary32"},
           {"x,y\n1.05572945,1.05572938919067\n", "--from binary64 --to binary32"},
           {"x,y\n1.23457e+09,1.23457e+09\n", "--from int32 --to binary32"}}) {
    EXPECT_EQ(verify(text, flags + " --random hidden --output value").verdict, Verdict::inconclusive) << text;
  }
  // These all print as 1, or nearly.
  const auto near_exact = [](std::uint64_t i) { return i == 0 ? 0x3f812345 : 0x3f800028; };
  const Result result = verify(printed_rows("%g", false, 20'000, near_exact), hidden);
  EXPECT_EQ(result.verdict, Verdict::inconclusive);
  EXPECT_THAT(result.check("exact-values").summary, HasSubstr("lost digits in printing"));
}

TEST_F(Captures, AColumnIsRoundedWhereverItShowsThat) {
  for (const std::uint64_t telling : {0, 20'000, 39'999}) {
    const auto input = [&](std::uint64_t i) { return i == telling ? 0x3f812345 : 0x3f800028; };
    const Result result = verify(printed_rows("%g", false, 40'000, input), hidden);
    EXPECT_EQ(result.verdict, Verdict::inconclusive) << telling;
    EXPECT_EQ(result.evaluations, 40'000U);
  }
  const std::string moved = "x,y\n1,1\n1,1.00781\n";
  const auto fix = [&](const std::string& flags) {
    return verify(moved, flags).check("exact-values").findings.at(0).fix;
  };
  EXPECT_THAT(fix(hidden), HasSubstr("x was printed with too few digits"));
  EXPECT_THAT(fix(hidden + " --digits x=exact"), testing::Not(HasSubstr("digits")));
  EXPECT_THAT(verify("x,y\n0xbc1003ef,-0.009\n", hidden).check("neighbors").findings.at(0).fix,
              HasSubstr("if y was printed"));
}

TEST_F(Captures, AWholeNumberMayHaveAnExponentIfNoDigitIsLost) {
  const auto row = [](const std::string& word) { return "x,bits,y\n0x3f808000," + word + ",0x3f81\n"; };
  EXPECT_EQ(verify(row("3.276800000000000000e+04")).verdict, Verdict::pass);
  EXPECT_EQ(verify(row("3.2767E+04")).verdict, Verdict::fail);
  EXPECT_EQ(verify(row("0.000000000000000000e+00")).verdict, Verdict::fail);
  for (const char* word : {"3.277e+04", "3.276850e+04", "3.2768000000000000001e+04", "1.0e+99999"})
    EXPECT_THAT(refusal(row(word)), HasSubstr("rounded or grouped")) << word;
  EXPECT_THAT(refusal(row("6.5536e+04")), HasSubstr("does not fit 16 bits"));
  EXPECT_THAT(refusal("x,y,call\n0x0,0x0,9.007199254740992000e+15\n", hidden), HasSubstr("2^53 or more"));
  EXPECT_EQ(verify("x,y,call\n0x0,0x0,9.007199254740991000e+15\n", hidden).evaluations, 1U);
}

TEST_F(Captures, RoundedDecimalsStillPassAndFailWhereTheyCan) {
  for (const char* format : {"%g", "%f"}) {
    const Result right = verify(printed_rows(format, true, 20'000, near_one), declared + " --output value");
    EXPECT_EQ(right.verdict, Verdict::pass) << format;
    EXPECT_THAT(right.notes, testing::Contains(HasSubstr("x has too few digits")));
    EXPECT_EQ(verify(printed_rows(format, true, 20'000, near_one, 0xff), declared).verdict, Verdict::fail) << format;
    EXPECT_EQ(verify(printed_rows(format, false, 20'000, near_one, 0x3fff), hidden).verdict, Verdict::fail) << format;
  }
  EXPECT_EQ(verify(printed_rows("%g", false, 300'000, near_one), hidden + " --output value").verdict, Verdict::pass);
  // Few inputs, each of which stands for several.
  const std::string words = "--from binary32 --to bfloat16 --random bits:16";
  const auto few = [](std::uint64_t i) { return 0x3f804000 + i % 3 * 0x4000 + (mix(~i) & 15); };
  EXPECT_EQ(verify(printed_rows("%g", true, 300'000, few), words).verdict, Verdict::pass);
  EXPECT_EQ(verify("x,y\n1.23457,1.25\n", hidden).check("neighbors").verdict, Verdict::fail);
}

TEST_F(Captures, RoughInputsConvictBeyondTheirDoubt) {
  // With %.4f these are known to a fifth of a gap.
  const auto small = [](std::uint64_t i) { return 0x3d000000 + (mix(~i) & 0x7fffff); };
  for (const bool has_words : {false, true}) {
    const std::string flags = has_words ? "--from binary32 --to bfloat16 --random bits:16" : hidden;
    EXPECT_EQ(verify(printed_rows("%.4f", has_words, 8000, small), flags).verdict, Verdict::inconclusive);
    EXPECT_EQ(verify(printed_rows("%.4f", has_words, 8000, small, 0xffff), flags).check("probability").verdict,
              Verdict::fail);
  }
}

TEST_F(Captures, APassLeavesOutTheRowsThatWereSetAside) {
  const auto input = [](std::uint64_t i) { return i % 100 == 0 ? 0x3a123456 : 0x3f808000; };
  const Result right = verify(printed_rows("%f", false, 60'000, input), hidden);
  EXPECT_THAT(right.ruled_out.at(0).where, HasSubstr("leaving out 600 rows with |x| from 0.000558 to 0.000558"));
  EXPECT_THAT(right.check("probability").regions, ElementsAre(testing::Field(&RegionVerdict::region, "normal")));
}

TEST_F(Captures, ANeighborThatPrintsAsOtherValuesDoIsStillADraw) {
  // 1.00 is also how 0.996 prints, and 1.01 stands for one value.
  const auto rows = [](int period) {
    std::string text = "x,y\n";
    for (int i = 0; i < 2000; ++i) text += mix(i) % period == 0 ? "0x3f808000,1.01\n" : "0x3f808000,1.00\n";
    return text;
  };
  EXPECT_EQ(verify(rows(2), hidden).verdict, Verdict::inconclusive);
  EXPECT_EQ(verify(rows(8), hidden).check("probability").verdict, Verdict::fail);
}

TEST_F(Captures, ShortestDecimalsAreJudgedAtFullStrength) {
  for (const char* format : {"", "%.9g", "%.17g"}) {
    const Result result = verify(printed_rows(format, true, 5000, of_any_size), declared + " --output value");
    EXPECT_EQ(result.verdict, Verdict::pass) << format;
    EXPECT_THAT(result.notes, testing::Not(testing::Contains(HasSubstr("digits")))) << format;
  }
  // 1.1 goes up from the word 0x3333 on, and 1.10001 from 0x32df.
  EXPECT_EQ(verify("x,bits,y\n1.1,0x3332,0x3f8d\n5.25,0x0,5.25\n").verdict, Verdict::fail);
  EXPECT_EQ(verify("x,bits,y\n1.5,0xffff,0x3fc1\n0.1,0x0,0x3dcc\n").verdict, Verdict::fail);
  EXPECT_EQ(verify("x,bits,y\n1.10001,0x32de,0x3f8d\n").verdict, Verdict::inconclusive);
  EXPECT_EQ(verify("x,bits,y\n1.10001,0x32de,0x3f8d\n", declared + " --digits x=exact").verdict, Verdict::fail);
}

TEST_F(Captures, APlanGoesThroughPipes) {
  const std::string command = "PATH='" COMMAND_FOLDER "':$PATH; sraudit vectors --budget 3000 " + declared +
                              " 2>/dev/null | sed -E '1s/$/,y/; 2,$s/^(0x....).*/&,\\1/' | sraudit verify - " +
                              declared + " | grep -q 'on line [0-9]*, with the word'";
  EXPECT_EQ(std::system(command.c_str()), 0);
}

TEST_F(Captures, Rdna4HardwareFollowsItsOwnContractAlone) {
  Lines lines = data("rdna4-e4m3.csv");
  if (lines.empty()) GTEST_SKIP() << "SRAUDIT_DATA has no rdna4-e4m3.csv";
  const std::string flags = "--from binary32 --to e4m3 --random bits:32";
  EXPECT_EQ(verify(joined(lines), flags + " --expect amd-rdna4").verdict, Verdict::pass);
  EXPECT_EQ(verify(joined(lines), flags + " --expect amd-hip").verdict, Verdict::fail);
  const Result open = verify(joined(lines), flags);
  EXPECT_EQ(open.verdict, Verdict::inconclusive);
  EXPECT_EQ(open.check("probability").verdict, Verdict::inconclusive);
  EXPECT_THAT(open.matches, ElementsAre("amd-rdna4"));

  for (std::size_t i = 1; i < lines.size(); ++i) {
    const std::string line = lines[i];
    const int y = std::stoi(line.substr(line.size() - 2), nullptr, 16);
    for (const int other : {y + 1, y + 255, y + 128}) {
      std::ostringstream changed;
      changed << line.substr(0, line.size() - 2) << std::hex << other % 256;
      lines[i] = changed.str();
      EXPECT_THAT(lines_named(verify(joined(lines), flags + " --expect amd-rdna4")), ElementsAre(i + 1)) << lines[i];
    }
    lines[i] = line;
  }
}

TEST_F(Captures, EachSliceOfGfloatFollowsItsRule) {
  const Lines lines = data("gfloat.csv");
  if (lines.empty()) GTEST_SKIP() << "SRAUDIT_DATA has no gfloat.csv";
  std::map<std::array<std::string, 4>, Lines> slices;
  for (const std::string& line : std::span(lines).subspan(1)) {
    std::istringstream cells(line);
    std::array<std::string, 4> key;
    for (std::string& cell : key) std::getline(cells, cell, ',');
    slices.try_emplace(key, Lines{lines.front()}).first->second.push_back(line);
  }
  EXPECT_EQ(slices.size(), 48U);
  for (const auto& [key, slice] : slices) {
    std::ostringstream flags;
    flags << "--from " << key[0] << " --to " << key[1] << " --random bits:" << key[3] << " --expect " << key[2] << ":"
          << key[3];
    EXPECT_EQ(verify(joined(slice), flags.str() + " --layout low").verdict, Verdict::pass) << flags.str();
    EXPECT_NE(verify(joined(slice), flags.str()).verdict, Verdict::fail) << flags.str();
  }
}

}  // namespace
}  // namespace sraudit
