#include <sraudit/sharing/messages.hpp>

#include <bit>
#include <boost/mp11/algorithm.hpp>
#include <boost/pfr/core.hpp>
#include <ranges>
#include <sraudit/request/request.hpp>
#include <sraudit/sharing/class_kinds.hpp>

namespace sraudit {
namespace {

static_assert(std::endian::native == std::endian::little);

/// Numbers are written as they lie in memory, ranges after their size, and other types member by member.
template <class T>
void put(std::string& bytes, const T& value) {
  const auto each = [&](const auto& part) { put(bytes, part); };
  if constexpr (!std::is_class_v<T>) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (std::is_same_v<T, Rational>) {
    each(value.fraction());
  } else if constexpr (Optional<T>) {
    each(value.has_value());
    if (value) each(*value);
  } else if constexpr (Variant<T>) {
    each(value.index());
    std::visit(each, value);
  } else if constexpr (Pair<T>) {
    each(value.first), each(value.second);
  } else if constexpr (std::ranges::range<T>) {
    each(value.size());
    for (const auto& element : value) each(element);
  } else {
    boost::pfr::for_each_field(value, each);
  }
}

void require(bool holds) {
  if (!holds) throw std::runtime_error("a message from another process is damaged");
}

template <class T>
void get(std::string_view& bytes, T& value) {
  const auto each = [&](auto& part) { get(bytes, part); };
  const auto next = [&]<class Part>(Part part) { return each(part), part; };
  if constexpr (std::is_same_v<T, bool>) {
    value = next(char{}) != 0;
  } else if constexpr (!std::is_class_v<T>) {
    require(bytes.size() >= sizeof value);
    bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
    bytes.remove_prefix(sizeof value);
  } else if constexpr (Optional<T>) {
    if (next(bool{})) each(value.emplace());
  } else if constexpr (Variant<T>) {
    const std::size_t index = next(std::size_t{});
    require(index < std::variant_size_v<T>);
    boost::mp11::mp_with_index<std::variant_size_v<T>>(index, [&](auto at) { each(value.template emplace<at()>()); });
  } else if constexpr (Pair<T>) {
    each(value.first), each(value.second);
  } else if constexpr (Map<T>) {
    for (std::size_t left = next(std::size_t{}); left > 0; --left) each(value[next(typename T::key_type{})]);
  } else if constexpr (std::ranges::range<T>) {
    const std::size_t size = next(std::size_t{});
    require(size <= bytes.size());
    if constexpr (requires { value.resize(size); }) value.resize(size);
    for (auto& element : value) each(element);
  } else {
    boost::pfr::for_each_field(value, each);
  }
}

template <class T>
std::string to_bytes(const T& value) {
  std::string bytes;
  put(bytes, value);
  return bytes;
}

}  // namespace

std::string encode(const Message& message) { return to_bytes(message); }
std::string encode(const AuditRequest& request) { return to_bytes(request); }

Message decode_message(std::string_view bytes) {
  Message message;
  get(bytes, message);
  require(bytes.empty());
  return message;
}

}  // namespace sraudit
