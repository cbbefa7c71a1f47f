#include <sraudit/adapters/pipe/forms.hpp>

#include <fmt/ranges.h>
#include <algorithm>
#include <charconv>
#include <sraudit/adapters/arrays.hpp>
#include <sraudit/adapters/files/text_lines.hpp>

namespace sraudit {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view end_mark = "end\n";

constexpr bool is_blank(char letter) { return letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n'; }

class BinaryForm final : public PipeForm {
 public:
  explicit BinaryForm(const Signature& signature)
      : randomness_(signature.randomness), inputs_(inputs_of(signature)), outputs_(outputs_of(signature)) {}

  std::vector<std::string_view> start(const Call& call) override {
    call_ = call;
    header_ = {call.size, randomness_.has_seed() ? call.seed : 0, randomness_.has_offset ? call.offset : 0};
    std::vector<std::string_view> pieces{{reinterpret_cast<const char*>(header_.data()), sizeof header_}};
    for (const Array& input : inputs_) pieces.emplace_back(input.of(call).as<char>(), bytes_of(input));
    arrived_ = expected_ = 0;
    looks_whole_ = false;
    for (const Array& output : outputs_) expected_ += bytes_of(output);
    return pieces;
  }

  bool take(std::string& received) override {
    arrived_ = received.size();
    looks_whole_ = received.ends_with(end_mark);
    if (arrived_ < expected_ + end_mark.size()) return false;
    if (received.compare(expected_, end_mark.size(), end_mark) != 0) {
      throw KernelError(
          fmt::format("answers with too much, or leaves out the end mark\nAfter the {} bytes of {} results comes {}, "
                      "where \"end\\n\" should. Check the width of a result.",
                      expected_, call_.size, quoted_output(std::string_view(received).substr(expected_))));
    }
    const char* next = received.data();
    for (const Array& output : outputs_) {
      std::copy_n(next, bytes_of(output), output.of(call_).as<char>());
      next += bytes_of(output);
    }
    received.erase(0, expected_ + end_mark.size());
    return true;
  }

  std::size_t progress() const override { return arrived_; }

  std::string extent() const override {
    if (looks_whole_)
      return fmt::format("{} of {} bytes and the end mark (check the width of a result)", arrived_ - end_mark.size(),
                         expected_);
    return fmt::format("{} of {} bytes{}", std::min(arrived_, expected_), expected_,
                       arrived_ >= expected_ ? " but not the end mark" : "");
  }

 private:
  std::size_t bytes_of(const Array& array) const { return array.length(call_) * array.width(); }

  Randomness randomness_;
  std::vector<Array> inputs_;
  std::vector<Array> outputs_;
  Call call_;
  std::array<std::uint64_t, 3> header_{};
  std::size_t expected_ = 0;
  std::size_t arrived_ = 0;
  bool looks_whole_ = false;
};

class TextForm final : public PipeForm {
 public:
  explicit TextForm(const Signature& signature)
      : randomness_(signature.randomness),
        group_(group_size(signature)),
        inputs_(inputs_of(signature)),
        outputs_(outputs_of(signature)),
        has_last_row_(std::ranges::any_of(outputs_, [](const Array& array) { return array.port.sharing == 0; })) {}

  std::vector<std::string_view> start(const Call& call) override {
    call_ = call;
    groups_ = (call.size + group_ - 1) / group_;
    row_ = 0;
    std::size_t room = 64;
    for (const Array& input : inputs_) room += input.length(call) * (2 * input.width() + 1);
    if (request_.size() < room) request_.resize(room);

    char* next = fmt::format_to(request_.data(), "{:x} ", call.size);
    if (randomness_.has_seed()) next = fmt::format_to(next, "{:x} ", call.seed);
    if (randomness_.has_offset) next = fmt::format_to(next, "{:x} ", call.offset);
    next = write_row(next, groups_);
    for (std::size_t row = 0; row < groups_; ++row) next = write_row(next, row);
    return {{request_.data(), next}};
  }

  bool take(std::string& received) override {
    std::size_t first = 0;
    bool is_whole = false;
    for (std::size_t end = 0; !is_whole && (end = received.find('\n', first)) != std::string::npos; first = end + 1) {
      const std::string_view line = trimmed(std::string_view(received).substr(first, end - first));
      if (line.empty() || line.front() == '#') continue;
      is_whole = line == trimmed(end_mark);
      if (!is_whole) read_row(line);
    }
    received.erase(0, first);
    if (is_whole && row_ < rows())
      throw KernelError(fmt::format("answers with too few rows\nIt ends its answer after {}.", extent()));
    if (!is_whole && received.size() > TextLines::longest_line)
      throw KernelError("writes a line without end\nIt starts with " + quoted_output(received) + ".");
    return is_whole;
  }

  std::size_t progress() const override { return row_; }

  std::string extent() const override {
    return fmt::format("{} of {} rows{}", row_, rows(), row_ == rows() ? " but not the line 'end'" : "");
  }

 private:
  std::size_t rows() const { return groups_ + (has_last_row_ ? 1 : 0); }

  /// The entries [first, last) of an array in a row. Those of the whole call are in the row after the last group's.
  std::pair<std::size_t, std::size_t> entries(const Array& array, std::size_t row) const {
    const Port& port = array.port;
    if (row == groups_ || port.sharing == 0) return {0, row == groups_ && port.sharing == 0 ? 1 : 0};
    if (group_ == 1) return {row, row + 1};
    return {port.length(row * group_), port.length(std::min((row + 1) * group_, call_.size))};
  }

  char* write_row(char* next, std::size_t row) const {
    for (const Array& input : inputs_) {
      const Column column = input.of(call_);
      for (auto [entry, last] = entries(input, row); entry < last; ++entry) {
        const Code code = column.get(entry);
        for (int shift = 8 * column.width - 4; shift >= 0; shift -= 4) *next++ = "0123456789abcdef"[code >> shift & 15];
        *next++ = ' ';
      }
    }
    next[-1] = '\n';
    return next;
  }

  void read_row(std::string_view line) {
    if (row_ == rows()) refuse("answers with too many rows", line, "the line 'end'");
    std::string_view rest = line;
    for (const Array& output : outputs_) {
      const Column column = output.of(call_);
      for (auto [entry, last] = entries(output, row_); entry < last; ++entry) {
        if (rest.empty()) refuse("answers with too few numbers in a row", line, row_layout());
        if (rest.starts_with("0x") || rest.starts_with("0X")) rest.remove_prefix(2);
        Code code = 0;
        const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), code, 16);
        rest.remove_prefix(end - rest.data());
        if (error == std::errc::invalid_argument || (!rest.empty() && !is_blank(rest.front()))) {
          refuse("answers with something that is no hexadecimal code", line,
                 row_layout() + ". Other output belongs on standard error, or after a #");
        }
        if (error != std::errc() || code > low_mask(8 * column.width)) {
          refuse("answers with a number that is too wide", line,
                 row_layout() + ". Check that it is in hexadecimal, and --to and --output");
        }
        column.set(entry, code);
        rest = trimmed(rest);
      }
    }
    if (!rest.empty()) refuse("answers with too many numbers in a row", line, row_layout());
    ++row_;
  }

  /// "32 of y (1 byte), then scale (1 byte)".
  std::string row_layout() const {
    std::vector<std::string> parts;
    for (const Array& output : outputs_) {
      const auto [first, last] = entries(output, row_);
      if (first == last) continue;
      parts.push_back(fmt::format("{}{} (up to {} hex digits)",
                                  last - first > 1 ? fmt::format("{} of ", last - first) : "", output.port.name,
                                  2 * output.width()));
    }
    return fmt::format("{}", fmt::join(parts, ", then "));
  }

  [[noreturn]] void refuse(std::string_view fault, std::string_view line, const std::string& wanted) const {
    throw KernelError(fmt::format("{}\nRow {} of {} is {}, where there should be {}.", fault, row_ + 1, rows(),
                                  quoted_output(line), wanted));
  }

  Randomness randomness_;
  std::size_t group_;
  std::vector<Array> inputs_;
  std::vector<Array> outputs_;
  bool has_last_row_;
  Call call_;
  std::string request_;
  std::size_t groups_ = 0;
  std::size_t row_ = 0;
};

}  // namespace

std::unique_ptr<PipeForm> text_form(const Signature& signature) { return std::make_unique<TextForm>(signature); }

std::unique_ptr<PipeForm> binary_form(const Signature& signature) { return std::make_unique<BinaryForm>(signature); }

std::string_view trimmed(std::string_view line) {
  while (!line.empty() && is_blank(line.front())) line.remove_prefix(1);
  while (!line.empty() && is_blank(line.back())) line.remove_suffix(1);
  return line;
}

std::string quoted_output(std::string_view text) { return quoted_text(text, 120); }

}  // namespace sraudit
