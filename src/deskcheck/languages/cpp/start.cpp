// The part of the harness that is the same for every program, and is not sanitized.
#include <cxxabi.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <set>
#include <string>
#include <typeinfo>

signed deskcheck_call();

namespace deskcheck {
char** arguments;
static const long MOST_STEPS = 200000;
static long steps;
static bool taken[4096];
static int filling = -1;
static std::string text;

static void report(const std::string& head) {
    std::FILE* file = std::fopen("result", "w");
    std::fprintf(file, "%s\t%ld", head.c_str(), steps);
    for (unsigned at = 0; at < sizeof taken; at++) if (taken[at]) std::fprintf(file, " %u", at);
    std::fprintf(file, "\n%s", text.c_str());
    std::fclose(file);
}

[[noreturn]] void end(const char* kind, const char* names) {
    report(std::string(kind) + "\t" + names + "\t\t");
    _exit(0);
}

// The signature is that of a function template, which ends in "[with T = its type]".
static std::string type_in(const char* signature) {
    std::string name = std::strstr(signature, "T = ") + 4;
    return name.substr(0, name.size() - 1);
}

[[noreturn]] void end_with_value(const char* signature) { end("value", type_in(signature).c_str()); }

[[noreturn]] void unwritable(const char* signature) {
    text = "it holds an object of type " + type_in(signature);
    end("excluded", "value has no stable text");
}

void put(const char* more) { text += more; }

void put_type(const char* signature) { text += type_in(signature); }

void put_quoted(const char* bytes, unsigned long size, char quote) {
    text += quote;
    for (unsigned long at = 0; at < size; at++) {
        unsigned char byte = bytes[at];
        char escape[5];
        std::snprintf(escape, sizeof escape, "\\%03o", byte);
        if (byte < ' ' || byte > '~' || byte == quote || byte == '\\') text += escape;
        else text += byte;
    }
    text += quote;
}

void put_whole(bool negative, unsigned long size) { text += (negative ? "-" : "") + std::to_string(size); }

void put_fraction(double number, bool single) {
    char digits[32];
    std::snprintf(digits, sizeof digits, single ? "%.8ef" : "%.16e", number);
    text += number != number ? "NAN" : number - number == 0 ? digits : number > 0 ? "INFINITY" : "-INFINITY";
}

const char* word() {
    static char found[64];
    return std::scanf("%63s", found) == 1 ? found : "0";
}

unsigned long read_whole() { return std::strtoul(word(), nullptr, 10); }

double read_fraction() { return std::strtod(word(), nullptr); }

void step(int number) {
    taken[number % sizeof taken] = true;
    if (++steps > MOST_STEPS) end("excluded", "step limit");
}

[[noreturn]] static void failed() {
    const std::type_info* type = abi::__cxa_current_exception_type();
    if (!type) std::abort();
    std::string classes;
    while (type) {
        std::string name = abi::__cxa_demangle(type->name(), nullptr, nullptr, nullptr);
        name = name.substr(0, name.find_first_of("<["));
        classes += (classes.empty() ? "" : ",") + name.substr(name.rfind(':') + 1);
        auto derived = dynamic_cast<const abi::__si_class_type_info*>(type);
        type = derived ? derived->__base_type : nullptr;
    }
    try {
        throw;
    } catch (const std::exception& error) {
        text = error.what();
    } catch (...) {
    }
    end("raises", classes.c_str());
}

// No sanitizer of g++ sees a read of memory that was never set, so each run fills it otherwise.
__attribute__((noinline)) static void fill_stack() {
    char room[1 << 18];
    std::memset(room, filling, sizeof room);
    asm volatile("" : : "r"(room) : "memory");
}

void unset(void* variable, unsigned long size) { std::memset(variable, filling < 0 ? 0 : filling, size); }

static void* run(void*) {
    fill_stack();
    try {
        int status = deskcheck_call();
        report("value\t\t\t");
        std::exit(status);
    } catch (...) {
        failed();
    }
}
}  // namespace deskcheck

extern "C" void __sanitizer_malloc_hook(void* block, unsigned long size) {
    if (deskcheck::filling >= 0 && size <= 1 << 16) std::memset(block, deskcheck::filling, size);
}

// The sandbox allows no signal, and the library's last resort would look like a bad pointer.
extern "C" void abort() noexcept { _exit(134); }

extern "C" const char* __asan_default_options() {
    return "detect_leaks=0:symbolize=0:quarantine_size_mb=32:handle_sigfpe=1:print_summary=0:"
           "detect_stack_use_after_return=0";
}

// The call has a thread of its own, for a stack of the same size on every machine.
extern "C" int __wrap_main(int, char** given) {
    deskcheck::filling = std::atoi(given[1]) % 2 ? 0x5b : 0;
    given[1] = nullptr;
    deskcheck::arguments = given;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 64 << 20);
    pthread_t thread;
    pthread_create(&thread, &attributes, deskcheck::run, nullptr);
    return pthread_join(thread, nullptr);
}
