#include <sraudit/adapters/capture_file.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <bit>
#include <cctype>
#include <cstring>
#include <future>
#include <sraudit/adapters/capture_field.hpp>
#include <sraudit/adapters/text_lines.hpp>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit {
namespace {

constexpr std::size_t npos = std::string_view::npos;
constexpr std::uint64_t most_title_lines = 1000;
constexpr std::array<std::string_view, 7> column_names{"x", "y", "bits", "seed", "offset", "call", "index"};

std::string lowered(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return lower;
}

/// Without spaces, no-break spaces, and the byte-order mark or the end-of-file mark of a joined file.
std::string_view trimmed(std::string_view text) {
  const auto is_plain = [](char letter) { return letter > ' ' && letter <= '~'; };
  for (std::size_t size = 0;
       size != text.size() && !text.empty() && !(is_plain(text.front()) && is_plain(text.back()));) {
    size = text.size();
    for (const std::string_view space : {" ", "\t", "\xc2\xa0", "\xef\xbb\xbf", "\x1a"}) {
      while (text.starts_with(space)) text.remove_prefix(space.size());
      while (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

/// Splits a line that has no quotes, blanks or empty last cell, as nearly every line of a large capture is.
bool split_plain(std::string_view line, char separator, std::vector<std::string_view>& cells) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t each = 0x0101010101010101;
  if (line.size() < 8) return false;
  cells.clear();
  const char* start = line.data();
  // Eight letters at a time, of which the last eight may overlap those before them.
  for (std::size_t done = 0; done < line.size(); done += 8) {
    const std::size_t from = std::min(done, line.size() - 8);
    std::uint64_t letters = 0;
    std::memcpy(&letters, line.data() + from, 8);
    const std::uint64_t ascii = letters & 0x7f * each;
    const std::uint64_t separators = ~((ascii ^ separator * each) + 0x7f * each);
    const std::uint64_t unprintable = ~(ascii + (0x7f - '"') * each) | (ascii + each) | letters;
    for (auto marks = ((separators | unprintable) & 0x80 * each) >> 8 * (done - from); marks != 0; marks &= marks - 1) {
      const char* letter = line.data() + done + std::countr_zero(marks) / 8;
      if (*letter != separator || letter == start) return false;
      cells.emplace_back(start, letter);
      start = letter + 1;
    }
  }
  cells.emplace_back(start, line.data() + line.size());
  return !cells.back().empty();
}

/// Returns false if the line ends inside quotes. A space as the separator stands for any run of blanks.
bool split(std::string_view line, char separator, std::vector<std::string_view>& cells) {
  cells.clear();
  const bool has_quotes = line.find('"') != npos;
  for (std::size_t start = 0; start <= line.size();) {
    if (separator == ' ') start = std::min(line.find_first_not_of(" \t", start), line.size());
    std::size_t end = start;
    // A spreadsheet keeps digits as text with ="0010".
    const std::size_t open = has_quotes ? line.find_first_not_of(separator == '\t' ? " =" : " \t=", start) : npos;
    const bool is_quoted = open != npos && line[open] == '"';
    if (is_quoted) {
      for (end = open; end < line.size() && line[end] == '"'; ++end) {
        if (end = line.find('"', end + 1); end == npos) return false;
      }
    }
    const std::size_t closed = end;
    end = std::min(separator == ' ' ? line.find_first_of(" \t", end) : line.find(separator, end), line.size());
    const bool is_all_quoted = is_quoted && trimmed(line.substr(closed, end - closed)).empty();
    cells.push_back(
        trimmed(is_all_quoted ? line.substr(open + 1, closed - open - 2) : line.substr(start, end - start)));
    start = end + 1;
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return true;
}

/// A row whose first cell is a spreadsheet's #N/A, #VALUE! or ##### is no comment.
bool is_comment(std::string_view line, char separator) {
  line = trimmed(line);
  if (line.starts_with('"')) line.remove_prefix(1);
  if (!line.starts_with('#')) return line.starts_with("//");
  const std::string_view cell = line.substr(0, line.find_first_of(std::string{separator, '"'}));
  const bool is_error = cell.find(' ') == npos && (cell == "#N/A" || cell.ends_with('!') || cell.ends_with('?'));
  const bool is_too_wide = cell.starts_with("###") && cell.find_first_not_of('#') == npos &&
                           line.find_first_of("0123456789") != npos && separator != ' ';
  return !is_error && !is_too_wide;
}

std::map<std::string, Digits> parse_digits(const std::string& text) {
  std::map<std::string, Digits> declared;
  std::vector<std::string_view> parts;
  const std::string lower = lowered(text);
  split(lower, ',', parts);
  for (const std::string_view part : parts) {
    const std::size_t equals = part.find('=');
    constexpr std::array<std::string_view, 4> bases{"value", "decimal", "hex", "binary"};
    const auto* base = std::ranges::find(bases, part.substr(equals + 1));
    if (base == bases.end() || (equals != npos && std::ranges::count(column_names, part.substr(0, equals)) == 0)) {
      throw InputError(
          fmt::format("--digits takes hex, binary, decimal or value, or a list such as "
                      "x=hex,bits=decimal, not {}",
                      quoted_cell(part)));
    }
    const auto digits = static_cast<Digits>(base - bases.begin() + 1);
    if (equals != npos) {
      declared[std::string(part.substr(0, equals))] = digits;
    } else {
      for (const char* name : {"x", "y", "bits", "seed"}) declared.emplace(name, digits);
    }
  }
  return declared;
}

class CaptureFile final : public RowSource {
 public:
  CaptureFile(CaptureRequest request, Signature signature)
      : request_(std::move(request)), signature_(std::move(signature)), digits_(parse_digits(request_.digits)) {
    naming_the_place([&] {
      lines_.emplace(request_.path);
      find_header();
    });
  }

  RowColumns columns() const override { return {place_of("call") != npos, place_of("index") != npos}; }

  /// The rows after these are read on another thread while these are judged.
  std::span<const Row> next() override {
    ahead_.valid() ? ahead_.get() : read_rows();
    std::swap(given_, rows_);
    if (!has_ended_) ahead_ = std::async(std::launch::async, [this] { read_rows(); });
    return given_;
  }

  std::vector<std::string> notes() const override {
    std::vector<std::string> notes;
    for (const Used& used : used_) {
      if (used.member == &Row::word && used.field.is_bare()) notes.emplace_back("the words were read as decimal");
      if (used.field.lacks_digits()) {
        notes.push_back(fmt::format(
            "{} has too few digits to tell neighboring values apart: if they were rounded in printing, as by %g or %f, "
            "a right kernel can fail. Write codes, or more digits",
            used.field.name()));
      }
    }
    if (commented_rows_ > 0) {
      notes.push_back(fmt::format("{} comment{} like a row, and {} not judged: the first is line {}", commented_rows_,
                                  commented_rows_ == 1 ? " looks" : "s look", commented_rows_ == 1 ? "was" : "were",
                                  first_commented_row_));
    }
    if (may_be_cut_) notes.emplace_back("the last line has no line end, and was taken to be whole");
    return notes;
  }

 private:
  struct Used {
    std::size_t place;
    std::uint64_t Row::* member;
    CaptureField field;
  };

  /// A column that names a format, and the last cell that named the right one.
  struct Label {
    std::size_t place;
    const Format* format;
    std::optional<std::string> agreed;
  };

  template <class Work>
  void naming_the_place(Work work) {
    try {
      work();
    } catch (const InputError& error) {
      const std::string line = lines_ && !has_ended_ ? fmt::format(", line {}", lines_->number()) : "";
      throw InputError(
          fmt::format("{}{}: {}", request_.path == "-" ? "standard input" : request_.path, line, error.what()));
    }
  }

  void read_rows() {
    rows_.clear();
    naming_the_place([&] {
      while (!has_ended_ && rows_.size() < 8 * batch) read_line();
      if (has_ended_) check_whole_file();
    });
  }

  std::size_t place_of(std::string_view name) const {
    const auto found = std::ranges::find(header_, name);
    return found == header_.end() ? npos : found - header_.begin();
  }

  void find_header() {
    std::optional<std::uint64_t> first_row;
    std::string lacking = "a header that names the columns x and y";
    for (std::optional<std::string_view> line; lines_->number() < most_title_lines && (line = lines_->next());) {
      // NumPy writes the header as a comment.
      const std::string text = lowered(line->substr(std::min(line->find_first_not_of("#/ "), line->size())));
      for (const char separator : {',', ';', '\t', '|', ' '}) {
        if (!split(text, separator, cells_) || std::ranges::count(cells_, "x") == 0) continue;
        // A title such as "x and y" has words that are no columns.
        const auto is_known = [](std::string_view cell) { return std::ranges::count(column_names, cell) > 0; };
        if (separator == ' ' &&
            std::ranges::count_if(cells_, is_known) < std::min<std::ptrdiff_t>(std::ssize(cells_), 3))
          continue;
        if (std::ranges::count(cells_, "y") == 0) {
          lacking = fmt::format("a column y beside x on line {}: add the kernel's results", lines_->number());
          continue;
        }
        if (first_row) throw InputError(fmt::format("the header comes after a row, on line {}", *first_row));
        separator_ = separator;
        header_line_ = lines_->number();
        header_.assign(cells_.begin(), cells_.end());
        choose_columns();
        return;
      }
      if (!first_row && trimmed(*line).starts_with("0x")) first_row = lines_->number();
    }
    has_ended_ = true;
    throw InputError("it lacks " + lacking);
  }

  void choose_columns() {
    for (const std::string_view name : column_names) {
      if (std::ranges::count(header_, name) > 1) throw InputError(fmt::format("two columns are named {}", name));
    }
    const Randomness& random = signature_.randomness;
    const auto use = [&](const char* name, std::uint64_t Row::* member, int bits, bool is_random) {
      used_.push_back({place_of(name), member, CaptureField::numbers(name, bits, is_random, digits_[name])});
    };
    const auto use_if = [&](bool is_needed, const char* name, std::uint64_t Row::* member, int bits) {
      if (is_needed && place_of(name) == npos)
        throw InputError(fmt::format("--random {} needs a column named {}", random.name(), name));
      // Rows that share a word or a seed would be taken for independent draws.
      if (!is_needed && !random.has_words() && place_of(name) != npos) {
        throw InputError(fmt::format("a kernel with --random {} has no {}: change --random, or rename that column",
                                     random.name(), name));
      }
      if (is_needed) use(name, member, bits, member != &Row::offset);
    };
    used_.push_back({place_of("x"), &Row::x, CaptureField::inputs(signature_.from, digits_["x"])});
    used_.push_back({place_of("y"), &Row::y, CaptureField::results(signature_.result_format(), digits_["y"])});
    use_if(random.has_words(), "bits", &Row::word, random.bits);
    use_if(random.has_seed(), "seed", &Row::seed, 64);
    use_if(random.has_offset, "offset", &Row::offset, 64);
    if (columns().call) use("call", &Row::call, 64, false);
    if (columns().index) use("index", &Row::index, 64, false);
    if (place_of("from") != npos) labels_.push_back({place_of("from"), &signature_.from});
    if (place_of("to") != npos) labels_.push_back({place_of("to"), &signature_.to});
    for (const Used& used : used_) least_cells_ = std::max(least_cells_, used.place + 1);
    for (const Label& label : labels_) least_cells_ = std::max(least_cells_, label.place + 1);
  }

  /// A cell in quotes may hold line ends, but not what looks like a further row.
  void split_over_lines(std::string_view first) {
    const std::uint64_t start = lines_->number();
    joined_ = first;
    for (bool is_closed = false; !is_closed;) {
      const auto line = lines_->next();
      if (!line || joined_.size() > TextLines::longest_line || looks_like_row(line->substr(0, line->find('"'))))
        throw InputError(fmt::format("a quote that opens on line {} is not closed", start));
      joined_.append("\n").append(*line);
      is_closed = line->find('"') != npos && split(joined_, separator_, cells_);
    }
  }

  bool looks_like_row(std::string_view text) const {
    return std::ranges::count(text, separator_) + 1 >= static_cast<std::ptrdiff_t>(least_cells_) &&
           std::ranges::count_if(text, [](unsigned char letter) { return std::isdigit(letter) != 0; }) >= 2 &&
           text.find_first_of("ghijklmoqrstuvw") == npos;
  }

  void read_line() {
    const auto line = lines_->next();
    has_ended_ = !line;
    if (has_ended_ || line->empty()) return;
    const std::uint64_t number = lines_->number();
    if (line->front() < '0' && is_comment(*line, separator_)) {
      if (looks_like_row(*line) && commented_rows_++ == 0) first_commented_row_ = number;
      return;
    }
    if (!split_plain(*line, separator_, cells_) && !split(*line, separator_, cells_)) split_over_lines(*line);
    if (cells_.empty()) return;
    const std::size_t x = used_.front().place;
    if (cells_.size() == header_.size() && cells_[x].size() == 1 && std::ranges::equal(cells_, header_, {}, lowered))
      return;
    // The rule under the header of a printed table.
    if (count_ == 0 && line->find("--") != npos && line->find_first_not_of("-+|:,; \t") == npos) return;
    if (cells_.size() < least_cells_ || cells_.size() > header_.size()) {
      throw InputError(fmt::format("{} has {} cell{}, and the header has {}: {}", quoted_cell(*line), cells_.size(),
                                   cells_.size() == 1 ? "" : "s", header_.size(),
                                   cells_.size() > header_.size() ? "quote a cell that holds the separator"
                                   : lines_->is_unended()         ? "the file is cut short"
                                                                  : "complete the row, or put # before a remark"));
    }
    for (Label& label : labels_) check_label(label, cells_[label.place]);
    Row& row = rows_.emplace_back();
    row.line = number;
    for (Used& used : used_) row.*used.member = used.field.read(cells_[used.place]);
    if (lines_->is_unended()) check_last_cell(row);
    // Codes that were read as values give results nowhere near their inputs.
    if (++count_ <= 4096 && signature_.result_format().decode(row.y).rank != 0 &&
        signature_.from.decode(row.x).kind == Class::finite)
      ++(is_far(row) ? far_ : near_);
  }

  void check_label(Label& label, std::string_view cell) const {
    if (label.agreed == cell) return;
    const auto shape = [](const Format& of) {
      return std::tuple(of.bits, of.fraction_bits, of.quantum, of.sign, of.nan, of.has_infinity, of.symmetric);
    };
    std::optional<Format> named;
    try {
      named = parse_format(cell);
    } catch (const InputError&) {
      named.reset();
    }
    if (!named || shape(*named) != shape(*label.format)) {
      throw InputError(
          fmt::format("the column {0} says {1}, and --{0} is {2}: keep only the rows of one cast, or "
                      "rename the column",
                      header_[label.place], quoted_cell(cell), label.format->name));
    }
    label.agreed = cell;
  }

  void check_last_cell(const Row& row) {
    const auto last = std::ranges::find(used_, cells_.size() - 1, &Used::place);
    if (last == used_.end()) return;
    if (last->field.ended_short() || (last->field.ended_shorter() && is_far(row))) {
      throw InputError(
          fmt::format("the file looks cut short: {} is {}, shorter than in other rows. If it is whole, end the line",
                      last->field.name(), quoted_cell(cells_.back())));
    }
    may_be_cut_ = true;
  }

  /// Whether a finite result lies outside the gap of a finite input, or of the largest value that it passes.
  bool is_far(const Row& row) const {
    const Decoded x = signature_.from.decode(row.x);
    const Decoded y = signature_.result_format().decode(row.y);
    if (x.kind != Class::finite || y.kind != Class::finite) return false;
    const Format& to = signature_.to;
    const Wide due = std::min<Wide>(to.locate(signature_.from.dyadic(x.rank)).floor, to.largest_rank(x.negative));
    const Wide got = to.locate(signature_.result_format().dyadic(y.rank)).floor;
    return got != due && got != due + 1;
  }

  void check_whole_file() const {
    if (count_ == 0 && commented_rows_ > 0) {
      throw InputError(fmt::format("every row is a comment, from line {} on: take away the # or // that starts each",
                                   first_commented_row_));
    }
    if (count_ == 0) throw InputError("there are no rows under the header");
    if (request_.rows && count_ != *request_.rows) {
      throw InputError(fmt::format("there are {} rows, and --rows is {}: some are {}", count_, *request_.rows,
                                   count_ < *request_.rows ? "missing" : "there twice, or of another plan"));
    }
    for (const Used& used : used_) used.field.check_whole_column();
    const CaptureField& x = used_[0].field;
    const CaptureField& y = used_[1].field;
    for (const CaptureField* field : {&y, &x}) {
      if (!field->is_bare() || far_ <= near_) continue;
      throw InputError(
          fmt::format("{} has only bare digits, and read as values the results are far from their inputs, "
                      "from line {} on: {}",
                      field->name(), header_line_ + 1, field->how_to_declare()));
    }
    const bool has_commas = x.marks.comma || y.marks.comma;
    const bool may_have_commas = x.marks.comma_or_thousands || y.marks.comma_or_thousands;
    if ((has_commas || may_have_commas) && (x.marks.point || y.marks.point))
      throw InputError("some values have a point and some a comma, so one may group thousands: write them all alike");
    if (may_have_commas && !has_commas && separator_ != ';')
      throw InputError("a comma as in 1,125 could be a decimal mark or group thousands: write a point, or no comma");
  }

  CaptureRequest request_;
  Signature signature_;
  std::map<std::string, Digits> digits_;
  std::optional<TextLines> lines_;

  char separator_ = ',';
  std::vector<std::string> header_;
  std::uint64_t header_line_ = 0;
  std::vector<Used> used_;
  std::vector<Label> labels_;
  std::size_t least_cells_ = 0;

  std::vector<std::string_view> cells_;
  std::string joined_;
  std::vector<Row> rows_;
  std::vector<Row> given_;
  bool has_ended_ = false;

  std::uint64_t count_ = 0;
  std::uint64_t near_ = 0;
  std::uint64_t far_ = 0;
  std::uint64_t commented_rows_ = 0;
  std::uint64_t first_commented_row_ = 0;
  bool may_be_cut_ = false;
  /// Last, so that it is waited for before anything that it uses is destroyed.
  std::future<void> ahead_;
};

}  // namespace

std::unique_ptr<RowSource> open_capture(const CaptureRequest& request, const Signature& signature) {
  return std::make_unique<CaptureFile>(request, signature);
}

}  // namespace sraudit
