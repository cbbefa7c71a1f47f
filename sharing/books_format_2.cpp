// Format 2 has no names: numbers are little-endian, and a list follows its 64-bit length.
#include <sraudit/sharing/books.hpp>

#include <fmt/format.h>
#include <charconv>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/sharing/book_fields.hpp>
#include <sraudit/sharing/class_kinds.hpp>

namespace sraudit {
namespace format_2 {
namespace {

using stored::fields;

void require_sound(bool holds) {
  if (!holds) throw std::runtime_error("the books are not of format 2");
}

/// Its plans have no meaning.
void fields(PassBook& it, auto key) {
  key("name", it.plan.name), key("units", it.plan.units), key("cases", it.plan.cases), key("results", it.plan.results);
  key("done", it.done), key("taken", it.taken.ranges);
}

class Reader {
 public:
  explicit Reader(std::string_view bytes) : bytes_(bytes) {}

  template <class T>
  T next() {
    T value{};
    if constexpr (std::is_same_v<T, bool>) {
      value = next<char>() != 0;
    } else if constexpr (!std::is_class_v<T>) {
      require_sound(bytes_.copy(reinterpret_cast<char*>(&value), sizeof value) == sizeof value);
      bytes_.remove_prefix(sizeof value);
    } else if constexpr (Optional<T>) {
      if (next<bool>()) value = next<typename T::value_type>();
    } else if constexpr (Pair<T>) {
      return {next<std::remove_const_t<typename T::first_type>>(), next<typename T::second_type>()};
    } else if constexpr (std::ranges::range<T>) {
      for (auto left = next<std::uint64_t>(); left > 0; --left)
        value.insert(value.end(), next<typename T::value_type>());
    } else {
      fields(value, [&]<class Member>(const char*, Member& member) { member = next<Member>(); });
    }
    return value;
  }

  bool is_at_end() const { return bytes_.empty(); }

 private:
  std::string_view bytes_;
};

/// Takes a word and the number after it from the start of a key.
int take_number(std::string_view& key, std::string_view word) {
  require_sound(key.starts_with(word));
  int number = 0;
  const char* end = std::from_chars(key.data() + word.size(), key.data() + key.size(), number).ptr;
  key.remove_prefix(end - key.data());
  return number;
}

/// Whether the options name a vendor whose readings were others then. The file does not say which one was chosen.
bool had_other_readings(Identity options) {
  const std::string& vendor = options["--expect"];
  return vendor == "amd-cdna4" || (vendor == "nvidia-cvt-rs" && parse_format(options["--to"]).bits <= 8);
}

/// Whether a result that is no value of the destination was let through, as it was for a NaN.
bool allowed_invalid_result(const PassBook& book) {
  return std::ranges::any_of(book.done.observed.records, [](const auto& entry) {
    const Record& record = entry.second;
    return (record.classes & 1U << static_cast<unsigned>(Class::invalid)) != 0 && !record.stray;
  });
}

}  // namespace
}  // namespace format_2

Books decode_books_of_format_2(std::string_view bytes) {
  using namespace format_2;
  Reader reader(bytes);
  Books books{reader.next<Identity>(), reader.next<LoadedFiles>()};
  auto passes = reader.next<std::map<std::string, PassBook>>();
  require_sound(reader.is_at_end());

  // Its keys, such as "job 0, pass 1, without NaN", number all passes of a job, and not those of each name apart.
  std::map<std::tuple<int, std::string, std::string_view>, std::map<int, PassBook*>> series;
  for (auto& [whole_key, book] : passes) {
    std::string_view rest = whole_key;
    const int job = take_number(rest, "job ");
    const int pass = take_number(rest, ", pass ");
    series[{job, book.plan.name, rest}][pass] = &book;
  }
  for (const auto& [alike, in_order] : series) {
    const auto& [job, name, left_out] = alike;
    for (int number = 0; const auto& [pass, book] : in_order) {
      const std::string key = Books::key_of(job, fmt::format("{} {}{}", name, number++, left_out));
      // Today's passes look for their work under the meaning 0.
      book->plan.meaning = had_other_readings(books.identity) || allowed_invalid_result(*book) ? 1 : 0;
      books.passes.emplace(Books::Entry{key, book->plan.meaning}, std::move(*book));
    }
  }
  return books;
}

}  // namespace sraudit
