#include "stacks/function_name.hpp"

#include "stacks/libdw.hpp"

#include <stdlib.h>

namespace latmet::stacks {
namespace {

// Past this length, a name's template arguments become "<...>".
constexpr size_t longest_whole_name = 60;

bool is_one_of(char byte, const char *set) {
    return byte != '\0' && strchr(set, byte) != nullptr;
}

bool is_in_identifier(char byte) {
    return byte == '_' || (byte >= '0' && byte <= '9') ||
           ((byte | 32) >= 'a' && (byte | 32) <= 'z');
}

// The start of `text`, up to the bracket that closes its first character. Between parentheses, '<'
// and '>' may be operators.
Text bracketed(Text text) {
    int parentheses = 0;
    int others = 0;
    size_t size = 0;
    do {
        const char byte = text[size++];
        parentheses += static_cast<int>(byte == '(') - static_cast<int>(byte == ')');
        if (parentheses == 0)
            others +=
                static_cast<int>(is_one_of(byte, "<[")) - static_cast<int>(is_one_of(byte, ">]"));
    } while (size < text.size && (parentheses > 0 || others > 0));
    return text.first(size);
}

// "operator()", "operator<<" and "operator new[]" have characters that mean something else in
// other names.
Text operator_name(Text text) {
    size_t size = Text("operator").size;
    if (text.after(size).starts_with("()"))
        return text.first(size + 2);
    const bool is_word = text.after(size).starts_with(" ");
    while (size < text.size &&
           (is_word ? text[size] != '(' : is_one_of(text[size], "+-*/%^&|~!=<>,[]")))
        size++;
    return text.first(size + (text.after(size).starts_with(" <") ? 1 : 0));
}

// A word, an operator's name, a group in brackets, or one other character.
Text first_token(Text text) {
    if (is_one_of(text[0], "(<["))
        return bracketed(text);
    size_t size = 0;
    while (size < text.size && is_in_identifier(text[size]))
        size++;
    return text.first(size) == "operator" ? operator_name(text)
                                          : text.first(greater<size_t>(size, 1));
}

Text after_qualifiers(Text text) {
    constexpr Text qualifiers[] = {" const", " volatile", " &&", " &"};
    for (const Text qualifier : qualifiers)
        text = text.after(text.starts_with(qualifier) ? qualifier.size : 0);
    return text;
}

void put_tokens(format::Output &out, Text name, bool has_template_arguments) {
    out.clear();
    while (!name.empty()) {
        const Text token = first_token(name);
        name = name.after(token.size);
        if (token == " ")
            out.clear(); // that was the return type
        else if (token[0] == '(' && token != "(anonymous namespace)")
            name = after_qualifiers(name);
        else if (token[0] == '<' && !has_template_arguments)
            out << "<...>";
        else if (!token.starts_with("[abi:"))
            out << token;
    }
}

} // namespace

void put_without_parameters(format::Output &out, Text name) {
    format::ShortString<511> plain;
    put_tokens(plain, name, true);
    if (plain.text().size > longest_whole_name)
        put_tokens(plain, name, false);
    // A function that returns a pointer to a function has its name between parentheses.
    out << (plain.text().empty() ? name : plain.text());
}

void put_function_name(format::Output &out, Text symbol) {
    constexpr Text suffixes[] = {"@",           ".cold",      ".part.", ".isra.",
                                 ".constprop.", ".lto_priv.", ".llvm.", ".localalias"};
    for (const Text suffix : suffixes) {
        const void *found = memmem(symbol.data, symbol.size, suffix.data, suffix.size);
        if (found != nullptr && found != symbol.data)
            symbol =
                symbol.first(static_cast<size_t>(static_cast<const char *>(found) - symbol.data));
    }
    // A longer name stays mangled, since the demangler's need for stack grows with it.
    format::ShortString<1023> bare;
    bare << symbol;
    const bool can_demangle =
        libdw.demangle != nullptr && symbol.starts_with("_Z") && bare.finish() == 0;
    int status = 0;
    char *demangled =
        can_demangle ? libdw.demangle(bare.terminated(), nullptr, nullptr, &status) : nullptr;
    if (demangled == nullptr) {
        out << bare.text();
        return;
    }
    put_without_parameters(out, demangled);
    free(demangled);
}

} // namespace latmet::stacks
