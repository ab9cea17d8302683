// Reads a call's arguments and writes its result. `languages/native/running.py` gives the protocol.
//
// It comes before the program, out of reach of its macros. It knows the containers only by what they
// can do, since their headers would give a program names that it has not asked for.
#include <type_traits>
#include <typeinfo>
#include <utility>

extern "C" signed __real_main(signed, char**);

namespace deskcheck {
extern char** arguments;
[[noreturn]] void end_with_value(const char* signature);
[[noreturn]] void unwritable(const char* signature);
void put(const char* text);
void put_type(const char* signature);
void put_quoted(const char* bytes, unsigned long size, char quote);
void put_whole(bool negative, unsigned long size);
void put_fraction(double number, bool single);
unsigned long read_whole();
double read_fraction();
void step(int number);
void unset(void* variable, unsigned long size);

template <class T> using plain = std::decay_t<T>;
template <class T> const char* signature() { return __PRETTY_FUNCTION__; }

template <class T> concept Text = requires(T t) { typename T::traits_type; t.size(); } && std::is_same_v<typename T::value_type, char>;
template <class T> concept Range = requires(T t) { t.begin() != t.end(); };
template <class T> concept Mapping = requires { typename T::mapped_type; };
template <class T> concept Tuple = !Range<T> && requires { std::tuple_size<T>::value; };
template <class T> concept Option = requires(T t) { t.has_value(); t.value(); };
template <class T> concept Variant = requires(T t) { t.valueless_by_exception(); };
template <class T> concept Any = requires(T t) { t.has_value(); t.type(); };

// These make the compiler look for the library's own when a template is used.
template <int> void get();
template <class> void any_cast();

template <class T> T read();

template <template <class...> class Of, class... Members> Of<Members...> read_tuple(Of<Members...>*) {
    return Of<Members...>{read<std::remove_const_t<Members>>()...};
}

template <class T, class First, class... Rest> T read_alternative(unsigned long index) {
    if constexpr (sizeof...(Rest)) if (index) return read_alternative<T, Rest...>(index - 1);
    return T(std::in_place_type<First>, read<First>());
}

template <template <class...> class Of, class... Members> Of<Members...> read_variant(Of<Members...>*) {
    return read_alternative<Of<Members...>, Members...>(read_whole());
}

template <class T> T read() {
    if constexpr (std::is_floating_point_v<T>) return read_fraction();
    else if constexpr (std::is_integral_v<T>) return read_whole();
    else if constexpr (Tuple<T>) return read_tuple((T*)nullptr);
    else if constexpr (Variant<T>) return read_variant((T*)nullptr);
    else if constexpr (Option<T>) return read_whole() ? T(read<typename T::value_type>()) : T();
    else {
        T made{};
        unsigned long size = read_whole();
        // With no room to spare, as from a list in braces, so that a read past its end is seen.
        if constexpr (requires { made.reserve(size); made.capacity(); }) made.reserve(size);
        for (unsigned long at = 0; at < size; at++) {
            if constexpr (requires { made.clear(); }) made.insert(made.end(), read<typename T::value_type>());
            else made[at] = read<typename T::value_type>();
        }
        return made;
    }
}

template <class T> void write(const T& value);

template <class... Members> void write_all(const char* opening, const char* closing, const Members&... members) {
    put(opening);
    ((write(members), put(", ")), ...);
    put(closing);
}

template <class T, unsigned long... At> void write_tuple(const T& value, std::index_sequence<At...>) {
    write_all("(", ")", get<At>(value)...);
}

template <class... Tried, class T> bool write_any(const T& value) {
    return (... || (any_cast<Tried>(&value) && (write(*any_cast<Tried>(&value)), true)));
}

struct Anything { template <class T> operator T() const; };

template <class T> void write_struct(const T& value) {
    Anything x;
    put_type(signature<T>());
    if constexpr (requires { T{x, x, x, x, x}; }) unwritable(signature<T>());
    else if constexpr (requires { T{x, x, x, x}; }) { auto& [a, b, c, d] = value; write_all("{", "}", a, b, c, d); }
    else if constexpr (requires { T{x, x, x}; }) { auto& [a, b, c] = value; write_all("{", "}", a, b, c); }
    else if constexpr (requires { T{x, x}; }) { auto& [a, b] = value; write_all("{", "}", a, b); }
    else if constexpr (requires { T{x}; }) { auto& [a] = value; write_all("{", "}", a); }
    else unwritable(signature<T>());
}

template <class T> void write(const T& value) {
    if constexpr (std::is_same_v<T, bool>) put(value ? "true" : "false");
    else if constexpr (std::is_same_v<T, char>) put_quoted(&value, 1, '\'');
    else if constexpr (std::is_floating_point_v<T>) put_fraction(value, std::is_same_v<T, float>);
    else if constexpr (std::is_integral_v<T> && sizeof(T) <= 8) put_whole(value < 0, value < 0 ? 0ul - value : value);
    else if constexpr (std::is_convertible_v<T, const char*> && std::is_pointer_v<T>) {
        if (value) put_quoted(value, __builtin_strlen(value), '"');
        else put("nullptr");
    } else if constexpr (Text<T>) put_quoted(value.data(), value.size(), '"');
    else if constexpr (Tuple<T>) write_tuple(value, std::make_index_sequence<std::tuple_size<T>::value>());
    else if constexpr (Variant<T>) visit([](const auto& held) { write(held); }, value);
    else if constexpr (Option<T>) value ? write_all("std::make_optional(", ")", *value) : put("std::nullopt");
    else if constexpr (Any<T>) {
        if (!write_any<bool, char, int, long, long long, unsigned, unsigned long, float, double, const char*>(value)) {
            unwritable(signature<T>());
        }
    } else if constexpr (Mapping<T>) {
        put("{");
        for (const auto& [key, held] : value) write(key), put(": "), write(held), put(", ");
        put("}");
    } else if constexpr (Range<T>) {
        put("[");
        for (const typename T::value_type& member : value) write(member), put(", ");
        put("]");
    } else if constexpr (std::is_aggregate_v<T> && std::is_class_v<T>) write_struct(value);
    else unwritable(signature<T>());
}

template <class T> [[noreturn]] void returned(const T& value) {
    write(value);
    end_with_value(signature<T>());
}
}  // namespace deskcheck
