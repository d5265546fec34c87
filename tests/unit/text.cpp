#include "format/escape.hpp"
#include "format/utf8.hpp"
#include "support/runner.hpp"
#include "unit/written.hpp"

using namespace latmet;
using namespace latmet::format;
using test::written;

namespace {

std::string cleaned(Text text, size_t room) {
    std::string buffer(room, '\0');
    buffer.resize(clean(text, {buffer.data(), room}).size);
    return buffer;
}

} // namespace

TEST(each_invalid_byte_becomes_a_replacement_character) {
    ASSERT_TEXT(cleaned("é€😀", 64), "é€😀");
    ASSERT_TEXT(cleaned("a\xff!", 64), "a�!");
    ASSERT_TEXT(cleaned("\xc0\xaf", 64), "��");           // overlong
    ASSERT_TEXT(cleaned("\xed\xa0\x80", 64), "���");      // a surrogate
    ASSERT_TEXT(cleaned("\xf4\x90\x80\x80", 64), "����"); // past U+10FFFF
    ASSERT_TEXT(cleaned("\xe2\x82", 64), "��");           // cut short
}

TEST(text_is_cut_between_characters) {
    ASSERT_TEXT(cleaned("ab€", 4), "ab");
    ASSERT_TEXT(cleaned("ab€", 5), "ab€");
    ASSERT_TEXT(cleaned("ab\xff", 4), "ab");
    ASSERT_TEXT(written(cut("a€b", 3)), "a");
}

TEST(control_characters_reach_no_terminal_or_log) {
    ASSERT_TEXT(written(Printable{"a\nb\x1b[2J\x7f\xc2\x9b\xe2\x80\xa8 \"q\" \\"}),
                "a\\nb\\x1b[2J\\x7f\\u009b\\u2028 \"q\" \\");
    ASSERT_TEXT(written(Quoted{"\" x=\\\t"}), "\"\\\" x=\\\\\\t\"");
}

TEST(json_and_prometheus_strings_follow_their_own_rules) {
    ASSERT_TEXT(written(JsonString{"\"\\\n\x01\xff"}), "\"\\\"\\\\\\u000a\\u0001�\"");
    ASSERT_TEXT(written(LabelValue{"\"\\\n\t"}), "\"\\\"\\\\\\n\t\"");
}

TEST(wide_and_combining_characters_have_their_width) {
    ck_assert_uint_eq(width_of("µs"), 2);
    ck_assert_uint_eq(width_of("日本"), 4);
    ck_assert_uint_eq(width_of("e\xcc\x81"), 1);
}
