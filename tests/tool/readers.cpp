// Each export, read by the program that it is for, with awkward names.
#include "tool/fixture.hpp"

#include "support/pattern.hpp"

using namespace test;

namespace {

// The first name gets one call of 1 ms, the second two, and so on.
constexpr const char *names[] = {"GET 404",     "load 1.5",   "a,b",      "say \"hi\"",
                                 "back\\slash", "it's",       "<b>&amp;", "größe 名",
                                 "=1+1",        "# note",     " padded ", "a;b",
                                 "two\nlines",  "x{y=\"1\"}", "poll_[k]", "0"};

std::string awkward_file() {
    KnownRun run("my \"d\"\\");
    uint64_t calls = 0;
    for (const char *name : names)
        run.call(name, millisecond, ++calls).count(name, 1);
    return run.fail("failing", millisecond, ++calls).save("awkward.json");
}

std::string python(const std::string &script, const std::string &input) {
    require_program("python3");
    return output_of({"python3", "-X", "utf8", "-c", "import csv, json, sys\n" + script}, input);
}

// The expected output: a line for each name, as `shown` transforms it, with its number of calls.
template <class Shown>
std::string expected(const Shown &shown) {
    std::string text;
    int calls = 0;
    for (const char *name : names)
        text += shown(name) + '|' + std::to_string(++calls) + '\n';
    return text + "failing|" + std::to_string(++calls) + '\n';
}

auto but_for(std::map<std::string, std::string> changed) {
    return [changed = std::move(changed)](const std::string &name) {
        return changed.contains(name) ? changed.at(name) : name;
    };
}

} // namespace

TEST(pythons_csv_and_json_readers_get_every_name) {
    const auto table = [](const char *format) {
        return printed({"report", "--sort=first-seen", "--format", format, awkward_file()});
    };
    ASSERT_TEXT(python("for row in csv.DictReader(sys.stdin, strict=True):\n"
                       "    assert None not in row and None not in row.values()\n"
                       "    print(row['path'], row['count'], sep='|')",
                       table("csv")),
                expected(but_for({{"=1+1", "'=1+1"}, {"two\nlines", "two\\nlines"}})));
    ASSERT_TEXT(
        python("for row in json.load(sys.stdin)['rows']: print(row['path'], row['count'], sep='|')",
               table("json")),
        expected(but_for({})));
}

TEST(flamegraph_pl_gives_every_name_its_time) {
    // Debian has it in libdevel-nytprof-perl.
    setenv("PATH", (std::string("/usr/share/perl5/Devel/NYTProf:") + getenv("PATH")).c_str(), 1);
    require_program("flamegraph.pl");
    const Outcome drawn =
        run({"flamegraph.pl"}, printed({"export", "--format=folded", awkward_file()}));
    ASSERT_TEXT(drawn.err, "");
    ASSERT_TEXT(
        python(
            "import re, xml.etree.ElementTree as tree\n"
            "titles = tree.parse(sys.stdin.buffer).iter('{http://www.w3.org/2000/svg}title')\n"
            "boxes = [re.fullmatch(r'(.*) \\(([\\d,]+) samples, [^;]*\\)', t.text).groups() for t "
            "in titles]\n"
            "for ns, name in sorted((int(n.replace(',', '')), name) for name, n in boxes)[:-1]:\n"
            "    print(name, ns // 10**6, sep='|')",
            drawn.out),
        expected(but_for({{"GET 404", "GET_404"},
                          {"load 1.5", "load_1.5"},
                          {"a;b", "a:b"},
                          {"<b>&amp;", "(b)&amp:"}, // flamegraph.pl changes brackets itself

                          {"two\nlines", "two\\nlines"}})));
}

TEST(node_exporter_gets_every_name) {
    require_program("prometheus-node-exporter");
    printed({"export", "--format=prometheus", "-o", "d.prom", awkward_file()});
    const Process exporter({"prometheus-node-exporter", "--web.listen-address=127.0.0.1:0",
                            "--collector.disable-defaults", "--collector.textfile",
                            "--collector.textfile.directory=."});
    const std::string address =
        await_match([&] { return exporter.err(); }, "address=(127.0.0.1:[1-9][0-9]*)\n");
    const std::string metrics =
        output_of({"curl", "-sSf", "--noproxy", "*", "http://" + address + "/metrics"});
    ASSERT_CONTAINS(metrics, "\nnode_textfile_scrape_error 0\n");
    ASSERT_CONTAINS(
        metrics, "\nlatmet_failed_calls_total{daemon=\"my \\\"d\\\"\\\\\",timer=\"failing\"} 17\n");
    // The labels in this output are escaped as in JSON.
    ASSERT_TEXT(python("import re\n"
                       "found = re.findall(r'^latmet_duration_seconds_count{.*,timer=(\".*\")} "
                       "(.*)', sys.stdin.read(), re.M)\n"
                       "for name, count in sorted(found, key=lambda each: int(each[1])):\n"
                       "    print(json.loads(name), count, sep='|')",
                       metrics),
                expected(but_for({})));
}
