#pragma once

/// The standard library's classes, as those who write and read any type tell them apart.
namespace sraudit {

template <class T>
concept Optional = requires(T value) { value.has_value(); };
template <class T>
concept Variant = requires(T value) { value.valueless_by_exception(); };
template <class T>
concept Pair = requires { typename T::second_type; };
template <class T>
concept Map = requires { typename T::mapped_type; };

}  // namespace sraudit
