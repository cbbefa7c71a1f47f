#include <sraudit/sharing/books.hpp>

#include <nlohmann/json.hpp>
#include <sraudit/sharing/book_fields.hpp>
#include <sraudit/sharing/class_kinds.hpp>

namespace sraudit {
namespace {

using Json = nlohmann::json;
using stored::fields;

void fields(PassPlan& it, auto key) {
  stored::require_members<5>(it);
  key("name", it.name), key("units", it.units), key("cases", it.cases);
  key("meaning", it.meaning), key("results", it.results);
}

void fields(PassBook& it, auto key) { key("plan", it.plan), key("done", it.done); }

void fields(Books& it, auto key) {
  key("identity", it.identity), key("later_files", it.later_files), key("passes", it.passes);
}

template <class T>
concept Integer128 = std::is_same_v<T, Wide> || std::is_same_v<T, SignedWide>;

/// A path need not be UTF-8, as a JSON string must, so each byte is written as the character of that number.
std::string characters_of(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) {
    if (byte >= 0x80) text += static_cast<char>(0xc0 | byte >> 6);
    text += static_cast<char>(byte >= 0x80 ? 0x80 | (byte & 0x3f) : byte);
  }
  return text;
}

std::string bytes_of(std::string_view text) {
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto first = static_cast<unsigned char>(text[i]);
    if (first > 0xc3) throw std::runtime_error("a character is no byte");
    bytes += static_cast<char>(first < 0x80 ? first : first << 6 | (text.at(++i) & 0x3f));
  }
  return bytes;
}

/// A map is a list of pairs, a 128-bit integer is its high and its low half, and an empty member is left out.
template <class T>
Json json_of(const T& value) {
  if constexpr (Integer128<T>) {
    return Json::array({static_cast<std::uint64_t>(value >> 64), static_cast<std::uint64_t>(value)});
  } else if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else if constexpr (std::is_same_v<T, std::string>) {
    return characters_of(value);
  } else if constexpr (Optional<T>) {
    return value ? json_of(*value) : Json();
  } else if constexpr (Pair<T>) {
    return Json::array({json_of(value.first), json_of(value.second)});
  } else if constexpr (std::ranges::range<T>) {
    Json list = Json::array();
    for (const auto& element : value) list.push_back(json_of(element));
    return list;
  } else {
    Json object = Json::object();
    fields(const_cast<T&>(value), [&](const char* name, const auto& member) {
      if (Json json = json_of(member); !json.is_null()) object[name] = std::move(json);
    });
    return object;
  }
}

template <class T>
void read(const Json& json, T& value) {
  if constexpr (Integer128<T>) {
    value = static_cast<T>(Wide{json.at(0).get<std::uint64_t>()} << 64 | json.at(1).get<std::uint64_t>());
  } else if constexpr (std::is_arithmetic_v<T>) {
    if (std::is_integral_v<T> && json.is_number_float()) throw std::runtime_error("an integer is not whole");
    json.get_to(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = bytes_of(json.get_ref<const std::string&>());
  } else if constexpr (Optional<T>) {
    read(json, value.emplace());
  } else if constexpr (Pair<T>) {
    read(json.at(0), value.first), read(json.at(1), value.second);
  } else if constexpr (Map<T>) {
    for (const Json& entry : json) {
      typename T::key_type key{};
      read(entry.at(0), key), read(entry.at(1), value[key]);
    }
  } else if constexpr (std::ranges::range<T>) {
    for (const Json& element : json) read(element, value.emplace_back());
  } else {
    fields(value, [&]<class Member>(const char* name, Member& member) {
      if (!Optional<Member> || json.contains(name)) read(json.at(name), member);
    });
  }
}

}  // namespace

std::string encode(const Books& books) { return json_of(books).dump() + '\n'; }

Books decode_books(std::string_view json) try {
  Books books;
  read(Json::parse(json), books);
  return books;
} catch (const Json::exception& error) {
  throw std::runtime_error(error.what());
}

}  // namespace sraudit
