// The formulas of --derive and --fail-if: their grammar, their units and their messages.
#include "tool/fixture.hpp"

using namespace test;

namespace {

std::string sample() {
    KnownRun run;
    run.call("req", 10 * millisecond, 4).call("req/db", 2 * millisecond, 5);
    return run.count("cache/hit", 30).count("a\"b", 7).save("a.json");
}

// The formula's value in the row req/db, where oldest_open has no data.
std::string value(const std::string &formula) {
    const std::string row = rows("x", {"--filter", "db", "--derive", "x=" + formula, sample()});
    return row.substr(row.find(',') + 1);
}

std::string fault(const std::string &formula) {
    const std::string message = refusal({"check", "--fail-if", formula, sample()});
    return message.substr(message.find("position"));
}

// The formula's value, followed by its warnings.
std::string warned(const std::string &formula) {
    const Outcome outcome = test::latmet({"report", "--format=csv", "--columns=x", "--filter=db",
                                          "--derive", "x=" + formula, sample()});
    return outcome.out.substr(outcome.out.rfind(',') + 1) +
           outcome.err.substr(outcome.err.find("position"));
}

} // namespace

TEST(formulas_have_the_usual_arithmetic) {
    ASSERT_TEXT(value("1 + 2 * 3 - 8 / 4 / 2"), "6");
    ASSERT_TEXT(value("10 - 3 - 2"), "5");
    ASSERT_TEXT(value("-2^2 + 2^3^2"), "508");
    ASSERT_TEXT(value("(1 + .5) * 1e3"), "1500");
    ASSERT_TEXT(value("1 || 0 && 0"), "1");
    ASSERT_TEXT(value("count >= 5 && count <= 5 && count == 5 && !(count != 5)"), "1");
    ASSERT_TEXT(value("sqrt(abs(-16)) + pow(2, 3) + log10(100) + log2(8) + ln(exp(0))"), "17");
    ASSERT_TEXT(value("floor(1.5) + ceil(1.5) + round(1.5) + if(count > 9, 100, 10)"), "15");
}

TEST(durations_are_written_as_in_the_settings) {
    ASSERT_TEXT(value("1ns + 2us + 3µs + 4μs + 1.5ms + 1 s"), "1001509001");
    ASSERT_TEXT(value("(1m + 1min + 1H) / 1s"), "3720");
}

TEST(min_is_a_column_a_function_and_a_unit) {
    ASSERT_TEXT(value("min(min, 1 min) + max(max, 1ns, 2ns)"), "4000000");
}

TEST(formulas_reach_the_root_and_the_counters) {
    ASSERT_TEXT(value("total / root(count)"), "2500000");
    ASSERT_TEXT(value("counter(\"cache/hit\") + counter(\"a\\\"b\") + counter('a\"b')"), "44");
}

TEST(a_formula_uses_earlier_ones_which_may_be_hidden) {
    ASSERT_TEXT(rows("b", {"--derive", "a=count*2", "--derive", " b = a+1", sample()}),
                "req,9 req/db,11");
    ASSERT_CONTAINS(refusal({"report", "--derive", "b=a+1", "--derive", "a=1", sample()}),
                    "there is no column \"a\"");
}

TEST(an_undefined_result_is_no_data) {
    for (const char *formula :
         {"1/0", "0/0", "1/(1/0)", "sqrt(-1)", "ln(0)", "oldest_open + 1s", "oldest_open > 1s",
          "oldest_open != 1s", "oldest_open && 1", "oldest_open || 0", "!oldest_open",
          "max(1s, oldest_open)", "oldest_open ^ 0", "if(oldest_open, 1, 2)"})
        ck_assert_msg(value(formula).empty(), "%s has a value", formula);
}

TEST(the_other_side_of_a_logical_operator_can_settle_it) {
    ASSERT_TEXT(value("oldest_open > 1s || count > 1"), "1");
    ASSERT_TEXT(value("oldest_open > 1s && count > 9"), "0");
}

TEST(an_unknown_counter_is_no_data_with_a_warning) {
    const Outcome outcome = test::latmet(
        {"report", "--format=csv", "--columns=x", "--derive", "x=counter('cache/hti')", sample()});
    ASSERT_TEXT(outcome.out, "path,x\nreq,\nreq/db,\n");
    ASSERT_CONTAINS(outcome.err, "no counter \"cache/hti\"; the nearest is \"cache/hit\"");
}

TEST(a_derived_duration_is_shown_as_one) {
    ASSERT_CONTAINS(
        printed({"report", "--columns", "each,share,gap", "--derive", "each=total/count",
                 "--derive", "share=total/root(total)", "--derive", "gap=mean-3ms", sample()}),
        "  db  2.00 ms   0.25  -1.00 ms\n");
}

TEST(a_bad_formula_gives_the_position_and_the_nearest_name) {
    ASSERT_TEXT(fault("1µs < maen"),
                "position 7: there is no column \"maen\"; the nearest is \"mean\"");
    ASSERT_TEXT(fault("sqr(4)"),
                "position 1: there is no function \"sqr\"; the nearest is \"sqrt\"");
    ASSERT_TEXT(fault("p99=5"), "position 4: \"=\" is no operator; write ==");
    ASSERT_TEXT(fault("p99 > "), "position 7: the formula ends too soon");
    ASSERT_TEXT(fault("p99 > * 2"), "position 7: \"*\" is not expected here");
    ASSERT_TEXT(fault("2 * (p99 > 1"), "position 5: this ( is never closed");
    ASSERT_TEXT(fault("p99)"), "position 4: \")\" is not expected here");
    ASSERT_TEXT(fault("pow(1)"), "position 6: pow has too few arguments");
    ASSERT_TEXT(fault("root(1)"), "position 1: write root(COLUMN)");
    ASSERT_TEXT(fault("counter(\"a"), "position 9: this quote is never closed");
    ASSERT_TEXT(fault(" "), "position 1: the formula is empty");
    ASSERT_CONTAINS(fault("p99 > 1,5ms"), "position 8: a comma only separates arguments");
    ASSERT_CONTAINS(fault("min(count, 1,000)"), "position 13: this comma is ambiguous");
    ASSERT_CONTAINS(fault("p99 > 5sec"), "position 7: \"5sec\" is not a duration");
    ASSERT_CONTAINS(fault("count % 2"), "position 7: % is no operator");
    ASSERT_CONTAINS(fault(std::string(5000, '(')), "the formula is too long");
}

TEST(a_bad_column_gives_the_nearest_name) {
    ASSERT_TEXT(refusal({"report", "--columns", "count, totl", sample()}),
                "--columns \"count, totl\": position 8: there is no column \"totl\"; the nearest "
                "is \"total\"");
    ASSERT_CONTAINS(refusal({"report", "--sort", "first_seen", sample()}), "is \"first-seen\"");
    ASSERT_CONTAINS(refusal({"report", "--across", "P99", sample()}), "is \"p99\"");
}

TEST(a_derived_column_needs_a_new_name) {
    ASSERT_CONTAINS(refusal({"report", "--derive", "total/count", sample()}), "write NAME=FORMULA");
    ASSERT_CONTAINS(refusal({"report", "--derive", "a b=1", sample()}), "write NAME=FORMULA");
    ASSERT_CONTAINS(refusal({"report", "--derive", "mean=1", sample()}), "already a column");
    ASSERT_CONTAINS(refusal({"report", "--derive", "path=1", sample()}), "already a column");
}

TEST(a_chain_of_comparisons_is_a_range) {
    ASSERT_TEXT(value("1s > p99 > 100us"), "1");
    ASSERT_TEXT(value("1ms > p99 > 100us"), "0");
    ASSERT_TEXT(value("1 <= count < 5"), "0");
    ASSERT_TEXT(value("1 < 2 < count <= 5"), "1");
    ASSERT_TEXT(value("count > 9 == 0"), "1");
    ASSERT_TEXT(value("count > 9 != (count > 1)"), "1");
    ASSERT_CONTAINS(fault("1ms < p99 > 1s"), "position 11: these comparisons make no range");
    ASSERT_CONTAINS(fault("min == max == p50"), "make no range");
}

TEST(logic_may_be_written_in_words) {
    ASSERT_TEXT(value("count > 4 and p99 > 1 ms AND count < 6"), "1");
    ASSERT_TEXT(value("count > 9 or not count > 8"), "1");
    ASSERT_TEXT(value("not (count > 1) or 0"), "0");
    ASSERT_TEXT(rows("x", {"--filter=db", "--derive=not=2", "--derive=or=3", "--derive=x=not+or",
                           sample()}),
                "req/db,5");
}

TEST(a_percentage_takes_the_scale_of_what_it_is_compared_with) {
    ASSERT_TEXT(value("24% < percent < 26 %"), "1");
    ASSERT_TEXT(value("percent > 2 * 13%"), "0");
    ASSERT_TEXT(value("percent + 5%"), "30");
    ASSERT_TEXT(value("24% < total / root(total) < 26%"), "1");
    ASSERT_TEXT(value("slow_ratio + 5%"), "0.05");
    ASSERT_TEXT(value("150% * mean"), "3000000");
    for (const char *formula : {"p99 > mean + 20%", "errors > 1%", "rate > 2 * rate - 10%"})
        ASSERT_CONTAINS(fault(formula), "a percentage of what?");
    for (const char *formula : {"percent / 100 > 5%", "100 * slow_ratio > 5%"})
        ASSERT_CONTAINS(fault(formula), "write this without %");
}

TEST(a_number_with_no_unit_keeps_its_meaning_and_gets_a_warning) {
    ASSERT_TEXT(warned("p99 > 20"),
                "1\nposition 9: 20 is taken as nanoseconds; write its unit, as in 20ms or 20ns\n");
    ASSERT_CONTAINS(warned("total / count < 2 * 10"), "20 is taken as nanoseconds");
    ASSERT_CONTAINS(warned("slow_ratio > 20"), "20 is taken as 2000%; write 20% or 2000%");
    ASSERT_CONTAINS(warned("percent > 0.5"), "0.5 is taken as 0.5%; write 50% or 0.5%");
    ASSERT_CONTAINS(warned("count > 5ms"), "only one side is a duration");
    ASSERT_CONTAINS(warned("percent > slow_ratio"), "percent runs to 100");
    ASSERT_CONTAINS(warned("!count > 5"), "add parentheses");
    for (const char *formula :
         {"p99 > 0", "p99 / 1e6 > 1", "p99 / 1ms > 1", "slow_ratio < 0.1", "percent > 5",
          "sqrt(min * max) > 1ms", "mean ^ 2 / max > 1ms", "(count > 1) + (count > 2) >= 2"})
        ASSERT_TEXT(value(formula), "1");
}

TEST(a_counter_may_have_a_default) {
    ASSERT_TEXT(value("counter('never', 2) + counter('cache/hit', 2)"), "32");
    ASSERT_TEXT(printed({"check", "--fail-if=counter('errors', 0) / count > 1%", sample()}),
                "ok: counter('errors', 0) / count > 1% holds for 0 of 2 rows\n");
    ASSERT_CONTAINS(
        test::latmet({"check", "--fail-if=counter('errors') / count > 0.01", sample()}).err,
        "give its default, as in counter(\"errors\", 0)");
}

TEST(a_script_of_the_first_release_may_derive_a_name_that_is_now_a_column) {
    ASSERT_TEXT(
        rows("errors,twice,errors_max", {"--filter=db", "--derive=errors=count+1",
                                         "--derive=twice=2*errors", "--across=errors", sample()}),
        "req/db,6,12,6");
    ck_assert(printed({"report", "--derive=errors=count", sample()}).find("ok_p99") ==
              std::string::npos);
}
