#include "judge.hpp"

#include <cmath>
#include <sys/wait.h>

namespace sweep {

struct Scrape {
    static constexpr const char *arguments = "export --format prometheus";
    Output output;
    std::map<std::string, double> series;

    explicit Scrape(Output from) : output(std::move(from)) {
        for (const std::string &line : split(output.text, '\n')) {
            const size_t space = line.rfind(' ');
            if (line[0] != '#' && space != std::string::npos)
                series[line.substr(0, space)] = strtod(line.c_str() + space, nullptr);
        }
    }

    // Adds up the series of this name that have this text among their labels.
    uint64_t sum(const std::string &name, const std::string &label = "") const {
        double total = 0;
        for (const auto &[key, value] : series)
            total += key.starts_with(name + '{') && contains(key, label) ? value : 0;
        return static_cast<uint64_t>(total);
    }
    uint64_t calls() const { return sum("latmet_duration_seconds_count", "timer=\"call\""); }
    uint64_t failures() const { return sum("latmet_failures_total"); }
    uint64_t processes(const std::string &state) const { return sum("latmet_processes", state); }
};

namespace {

struct Report {
    static constexpr const char *arguments = "report --format csv --columns count,rate";
    Output output;
    uint64_t calls = 0;
    double rate = 0;

    explicit Report(Output from) : output(std::move(from)) {
        for (const std::string &line : split(output.text, '\n')) {
            const Words cells = split(line, ',');
            if (cells.size() > 1 && cells[0] == "call") {
                calls = std::stoull(cells[1]);
                rate = cells.size() > 2 ? std::stod(cells[2]) : 0;
            }
        }
    }

    bool warns() const { return !output.errors.empty(); }
    void require_success() const {
        if (output.status != 0)
            throw Failure{"unreadable: " + first_line(output.errors)};
    }
};

bool is_counter(const std::string &series) {
    const std::string name = series.substr(0, series.find('{'));
    return name.ends_with("_total") || name.ends_with("_count") || name.ends_with("_sum") ||
           name.ends_with("_bucket");
}

} // namespace

bool Judge::check(const Words &step) {
    const std::string &verb = step[0];
    if (verb == "read") // no counter has fallen or is too high
        scrape();
    else if (verb == "check") // the invariant, once every host has ended
        check_total();
    else if (verb == "exact") // nothing has justified a loss, even with a warning
        check_exact();
    else if (verb == "quiet") // the report has no warning
        check_quiet();
    else if (verb == "live") // the next start publishes normally
        check_live();
    else if (verb == "dead") // "dead PROCESSES"
        check_dead(std::stoull(step.at(1)));
    else if (verb == "window") // "window SECONDS RATE"
        check_window(std::stod(step.at(1)), std::stod(step.at(2)));
    else if (verb == "steady") // from here on, nothing justifies a new epoch
        forbids_new_epoch_ = true;
    else if (verb == "moves") // a run may go on in another user's service
        may_change_user_ = true;
    else
        return false;
    return true;
}

void Judge::note_new_master() {
    carried_ = last_;
    highest_.clear();
}

Output Judge::command(const std::string &arguments) {
    Output output = stage_.run_command(arguments + ' ' + target_);
    const bool was_to_be_killed = stage_.world().fault.action == sweep_kill;
    if (!WIFEXITED(output.status) && !was_to_be_killed)
        throw Failure{text_of("reader: ", arguments, ' ', describe(output.status))};
    return output;
}

// The snapshot that `merge` prints has the epoch's identity as that of its run.
std::string Judge::epoch() {
    if (!reads_epochs_ || forbids_new_epoch_)
        return {};
    const std::string snapshot = command("merge").text;
    const size_t key = snapshot.find(R"("run":")");
    return key == std::string::npos ? "" : snapshot.substr(key, snapshot.find(',', key) - key);
}

Scrape Judge::scrape() {
    Scrape scrape(command(Scrape::arguments));
    stage_.say(
        text_of("exported ", shortfall(scrape.calls()), ", ", scrape.failures(), " failures"));
    check_counters(scrape, highest_[epoch()]);
    return scrape;
}

bool Judge::is_right(uint64_t total) const {
    return truth_.allowed_losses.contains(truth_.calls - total) ||
           truth_.allowed_losses.contains(truth_.calls + carried_.calls - total);
}

std::string Judge::shortfall(uint64_t total) const {
    return text_of(total, " of ", truth_.calls, " calls");
}

void Judge::check_counters(const Scrape &scrape, Counters &highest) const {
    if (scrape.calls() > truth_.calls + carried_.calls)
        throw Failure{"excess: the export has " + shortfall(scrape.calls())};
    for (const auto &[series, value] : scrape.series) {
        const bool has_fallen = is_counter(series) && value < highest[series];
        if (has_fallen && !reads_epochs_)
            throw NeedsEpochs{};
        if (has_fallen)
            throw Failure{text_of("fall: ", series, " falls from ", highest[series], " to ", value,
                                  forbids_new_epoch_ ? "" : " within an epoch")};
        highest[series] = value;
    }
}

// The reading must lie between the one before it and the truth, unless the command says that it has
// trouble.
void Judge::check_faulty_reader(const std::string &reading, bool may_change,
                                const std::function<void(const Work &)> &with_fault) {
    const bool exports = reading == "export";
    const bool is_window = reading == "history";
    const std::string arguments =
        text_of(exports ? Scrape::arguments : Report::arguments, is_window ? " --since 8s" : "");
    const auto calls_in = [&](const Output &output) {
        return exports ? Scrape(output).calls() : Report(output).calls;
    };
    const std::string former_epoch = epoch();
    const Output before = command(arguments);
    Counters highest = highest_[former_epoch];
    Output output;
    with_fault([&] { output = command(arguments); });
    if (exports && output.status == 0 && epoch() == former_epoch)
        check_counters(Scrape(output), highest);
    const bool tells_of_trouble = output.status != 0 || output.errors != before.errors;
    // A window lies between the history points that exist, so it may move when they change.
    const uint64_t least = may_change && is_window ? 0 : calls_in(before);
    const uint64_t most = may_change ? truth_.calls : calls_in(before);
    const uint64_t calls = calls_in(output);
    const bool rightly_finds_nothing = truth_.has_lost_a_directory && calls == 0;
    if (!tells_of_trouble && !rightly_finds_nothing && (calls < least || calls > most))
        throw Failure{text_of("reader: ", reading, " gives ", calls, " calls for ",
                              calls_in(before), ", with no warning")};
}

void Judge::check_total() {
    const Scrape exported = scrape();
    const Report report(command(Report::arguments));
    last_ = {exported.calls(), exported.failures()};
    if (report.calls > truth_.calls + carried_.calls)
        throw Failure{"excess: the report has " + shortfall(report.calls)};
    if (is_right(report.calls)) {
        const bool may_differ = may_change_user_ || !exported.output.errors.empty();
        if (exported.calls() != report.calls && !may_differ)
            throw Failure{"export: it has " + shortfall(exported.calls())};
        if (truth_.kills == 0 && exported.processes("dead") != 0 && !report.warns())
            throw Failure{"dead: a clean exit is listed as a crash"};
        return;
    }
    if (!truth_.has_lost_a_directory)
        report.require_success();
    if (report.output.status != 0)
        return;
    if (!report.warns())
        throw Failure{"silent: " + shortfall(report.calls) + ", with no warning"};
    const bool has_earlier_totals = report.calls > truth_.calls;
    if (exported.failures() <= (has_earlier_totals ? carried_.failures : 0))
        throw Failure{"uncounted: " + shortfall(report.calls) +
                      " and a warning, but latmet_failures_total has not risen"};
}

void Judge::check_exact() {
    const Report report(command(Report::arguments));
    report.require_success();
    if (!is_right(report.calls))
        throw Failure{"inexact: " + shortfall(report.calls)};
}

void Judge::check_quiet() {
    const Report report(command(Report::arguments));
    if (report.warns())
        throw Failure{"needless warning: " + first_line(report.output.errors)};
}

void Judge::check_live() {
    const Scrape exported = scrape();
    if (exported.output.status != 0)
        throw Failure{"next start: " + first_line(exported.output.errors)};
    const uint64_t earlier = exported.calls() - truth_.calls;
    // A new epoch leaves the totals of another user's service as they are.
    const bool is_part = may_change_user_ && earlier < carried_.calls;
    if (earlier != 0 && earlier != carried_.calls && !is_part)
        throw Failure{
            text_of("next start: ", shortfall(exported.calls()), " after ", carried_.calls)};
    carried_.calls = earlier;
    if (exported.processes("live") != 1)
        throw Failure{text_of("next start: ", exported.processes("live"), " processes are live")};
}

void Judge::check_dead(uint64_t expected) {
    const uint64_t dead = scrape().processes("dead");
    if (dead != expected)
        throw Failure{text_of("dead: ", dead, " processes are listed as dead, for ", expected)};
}

// The history has a point every 10 s, so a window may be out by that much.
void Judge::check_window(double seconds, double rate) {
    const Report report(command(text_of(Report::arguments, " --since ", seconds, 's')));
    const double seconds_covered = static_cast<double>(report.calls) / rate;
    if (std::abs(seconds_covered - seconds) > 11 || std::abs(report.rate / rate - 1) > 0.2)
        throw Failure{text_of("window: the last ", seconds, " s have ", report.calls, " calls at ",
                              report.rate, " a second, for ", rate)};
}

} // namespace sweep
