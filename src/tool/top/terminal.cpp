#include "tool/top/terminal.hpp"

#include "stats/basics.hpp"

#include <climits>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <cwctype>
#include <langinfo.h>
#include <poll.h>
#include <unistd.h>

#define NCURSES_NOMACROS
#include <curses.h>

namespace latmet::tool::top {
namespace {

constexpr short red_pair = 1;
constexpr short bar_pair = 2;
constexpr int escape_delay_ms = 50;
// A signal that arrives just before a wait does not interrupt it, so no wait is longer than this.
constexpr uint64_t longest_wait_ms = 1000;

volatile sig_atomic_t told_to_stop;

// The rest of the tool writes UTF-8 in every locale, and curses must agree.
void use_utf8() {
    if (setlocale(LC_CTYPE, "") == nullptr || std::string_view(nl_langinfo(CODESET)) != "UTF-8")
        setlocale(LC_CTYPE, "C.UTF-8");
}

attr_t attributes_of(Style style, wchar_t character) {
    if (character >= L'▁' && character <= L'▏')
        return static_cast<attr_t>(COLOR_PAIR(bar_pair));
    if (style == Style::bad)
        return A_BOLD | static_cast<attr_t>(COLOR_PAIR(red_pair));
    if (style == Style::heading)
        return A_BOLD;
    return style == Style::faint ? A_DIM : A_NORMAL;
}

// Cuts the line by wcwidth(), which is what curses goes by, so that it never wraps onto the next.
void put_line(const CanvasLine &line, size_t columns) {
    std::wstring wide(line.text.size(), L'\0');
    const size_t size = mbstowcs(wide.data(), line.text.c_str(), wide.size());
    wide.resize(size <= wide.size() ? size : 0);
    wide.append(line.highlighted_width, L' ');
    size_t used = 0;
    for (const wchar_t wanted : wide) {
        const wchar_t character = wcwidth(wanted) < 0 ? L'?' : wanted;
        const attr_t highlight = used < line.highlighted_width ? A_REVERSE : A_NORMAL;
        used += static_cast<size_t>(wcwidth(character));
        if (used > columns)
            return;
        attrset(static_cast<int>(attributes_of(line.style, character) | highlight));
        addnwstr(&character, 1);
    }
}

Key special_key(wint_t code) {
    static constexpr std::pair<wint_t, Key::Kind> kinds[] = {
        {KEY_UP, Key::up},         {KEY_DOWN, Key::down},
        {KEY_LEFT, Key::left},     {KEY_RIGHT, Key::right},
        {KEY_PPAGE, Key::page_up}, {KEY_NPAGE, Key::page_down},
        {KEY_HOME, Key::home},     {KEY_END, Key::end},
        {KEY_ENTER, Key::enter},   {KEY_BACKSPACE, Key::backspace}};
    for (const auto &[known, kind] : kinds) {
        if (known == code)
            return {kind};
    }
    return {};
}

Key character_key(wint_t code) {
    if (code == '\n' || code == '\r')
        return {Key::enter};
    if (code == '\x1b')
        return {Key::escape};
    if (code == '\b' || code == '\x7f')
        return {Key::backspace};
    char bytes[MB_LEN_MAX];
    const int size = iswprint(code) != 0 ? wctomb(bytes, static_cast<wchar_t>(code)) : 0;
    return size > 0 ? Key{Key::text, {bytes, static_cast<size_t>(size)}} : Key{};
}

} // namespace

std::unique_ptr<Terminal> Terminal::open() {
    if (isatty(STDOUT_FILENO) == 0)
        return nullptr;
    // Standard input may be the recording.
    const int input = isatty(STDIN_FILENO) != 0 ? dup(STDIN_FILENO) : -1;
    FILE *keyboard = input >= 0 ? fdopen(input, "r") : fopen("/dev/tty", "re");
    if (keyboard == nullptr)
        return nullptr;
    use_utf8();
    SCREEN *curses = newterm(nullptr, stdout, keyboard);
    if (curses == nullptr) {
        fclose(keyboard);
        return nullptr;
    }
    auto terminal = std::make_unique<Terminal>(keyboard, curses);
    return tigetstr("cup") != nullptr ? std::move(terminal) : nullptr;
}

Terminal::Terminal(FILE *keyboard, screen *curses) : keyboard_(keyboard), curses_(curses) {
    for (const int number : {SIGINT, SIGTERM})
        signal(number, [](int) { told_to_stop = 1; });
    cbreak();
    noecho();
    keypad(stdscr, true);
    set_escdelay(escape_delay_ms);
    curs_set(0);
    if (Screen::of(STDOUT_FILENO).colour && start_color() == OK) {
        use_default_colors();
        init_pair(red_pair, COLOR_RED, -1);
        init_pair(bar_pair, COLOR_CYAN, -1);
    }
}

Terminal::~Terminal() {
    endwin();
    delscreen(curses_);
    fclose(keyboard_);
    for (const int number : {SIGINT, SIGTERM})
        signal(number, SIG_DFL);
}

Canvas Terminal::blank_canvas() const {
    return {static_cast<size_t>(greater(COLS, 1)), static_cast<size_t>(greater(LINES, 1))};
}

void Terminal::show(const Canvas &canvas) {
    erase();
    int row = 0;
    for (const CanvasLine &line : canvas.lines) {
        move(row++, 0);
        put_line(line, canvas.width);
    }
    refresh();
}

Key Terminal::read_key(uint64_t timeout_ns) {
    timeout(static_cast<int>(lesser(timeout_ns / millisecond + 1, longest_wait_ms)));
    wint_t code = 0;
    const int result = get_wch(&code);
    pollfd state{fileno(keyboard_), 0, 0};
    if (told_to_stop != 0 || poll(&state, 1, 0) > 0)
        return {Key::hang_up};
    if (result == ERR)
        return {};
    return result == KEY_CODE_YES ? special_key(code) : character_key(code);
}

} // namespace latmet::tool::top
