// `latmet export`: writes Prometheus's text format, folded stacks for flame graphs, or an HTML
// page.
#include "format/numbers.hpp"
#include "format/prometheus.hpp"
#include "tool/base/error.hpp"
#include "tool/base/output.hpp"
#include "tool/base/text.hpp"
#include "tool/commands/options.hpp"
#include "tool/input/services.hpp"
#include "tool/input/target_kind.hpp"
#include "tool/model/arithmetic.hpp"
#include "tool/page/page.hpp"
#include "tool/serve/scrape.hpp"

#include <algorithm>
#include <filesystem>
#include <sys/stat.h>
#include <unistd.h>

namespace latmet::tool {
namespace {

std::string as_prometheus(const Snapshot &sum) {
    StringOutput out;
    const SnapshotView view(sum);
    // Without this label, the series of two daemons' files in node_exporter's directory would
    // clash.
    const format::Label daemon{sum.source.name.empty() ? "" : "daemon", text_of(sum.source.name)};
    format::write_prometheus(out, view.get(), {&daemon, 1});
    return out.take();
}

// A row's name as a frame of a folded stack. The format cannot escape its separators, so they are
// replaced.
std::string frame_of(std::string_view name) {
    std::string frame = printable(name);
    std::ranges::replace(frame, ';', ':');
    // Flame graph tools would take the 404 of "GET 404" for the first of two counts, as in a
    // differential graph.
    const size_t before_number = frame.find_last_not_of("0123456789.");
    if (before_number < frame.size() - 1 && frame[before_number] == ' ')
        frame[before_number] = '_';
    return frame;
}

// The same text as /metrics/services, so that the same Prometheus rules work on both.
std::string scrape_of(const std::vector<std::string> &targets) {
    for (const std::string &target : targets)
        require_services(target, RunSnapshots::skipped);
    StringOutput out;
    write_service_metrics(out, targets, Encoding::text);
    return out.take();
}

// A line for each row: its levels with semicolons between them, and its self time.
std::string as_folded(const Snapshot &sum) {
    const Table table = build_table(sum);
    StringOutput out;
    std::vector<std::string> frames;
    for (const Row &row : table.rows) {
        frames.resize(row.depth);
        frames.push_back(frame_of(row.name));
        if (row.timer == no_index || sum.timers[row.timer].totals.self_ns == 0)
            continue;
        for (const std::string &frame : frames)
            out << text_of(frame) << (&frame == &frames.back() ? ' ' : ';');
        out << format::Whole{sum.timers[row.timer].totals.self_ns} << '\n';
    }
    return out.take();
}

struct Export {
    InputOptions input;
    std::string format;
    std::string output;

    // An export cannot be read back, so it must not take the place of what it was made from.
    void refuse_to_replace_a_target() const {
        struct stat replaced = {};
        if (output == "-" || stat(output.c_str(), &replaced) != 0 || !S_ISREG(replaced.st_mode))
            return;
        // A directory target has every file in it whose name ends in .json.
        std::error_code unknown;
        const std::filesystem::path path = std::filesystem::canonical(output, unknown);
        for (const std::string &target : input.targets) {
            struct stat read = {};
            const int result =
                target == "-" ? fstat(STDIN_FILENO, &read) : stat(target.c_str(), &read);
            if (result != 0)
                continue;
            if (S_ISDIR(read.st_mode)
                    ? path.extension() == ".json" && equivalent(path.parent_path(), target, unknown)
                    : read.st_dev == replaced.st_dev && read.st_ino == replaced.st_ino &&
                          is_file_target(target))
                throw Error("-o {}: the export would replace the snapshots that it is made from",
                            output);
        }
    }

    std::string content() const {
        if (format == "html")
            return page::exported(input.targets, input.range);
        if (format == "prometheus" && !input.range.is_set() &&
            std::ranges::none_of(input.targets, is_file_target))
            return scrape_of(input.targets);
        const Snapshot sum = add(input.load());
        return format == "folded" ? as_folded(sum) : as_prometheus(sum);
    }
};

} // namespace

Command export_command() {
    const auto job = std::make_shared<Export>();
    Command command{"export",
                    "Write the statistics for another program, or as a page",
                    {"latmet export --format prometheus -o exampled.prom exampled",
                     "latmet export --format folded run.json | flamegraph.pl > run.svg",
                     "latmet export --format html -o night.html night.jsonl.gz"},
                    job->input.options(),
                    [job] {
                        job->refuse_to_replace_a_target();
                        write_output(job->output, job->content());
                        return success;
                    }};
    command.add({{"--format",
                  "",
                  "for node_exporter, flame graph tools, or a browser",
                  &job->format,
                  true,
                  {"prometheus", "folded", "html"}},
                 output_option(job->output)});
    return command;
}

} // namespace latmet::tool
