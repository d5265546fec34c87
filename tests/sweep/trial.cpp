#include "trial.hpp"

#include <cmath>
#include <cstring>
#include <sys/wait.h>
#include <utility>

namespace sweep {
namespace {

// Readings go without their epochs, which double their cost, until a counter falls.
struct NeedsEpochs {};

std::string describe(int status) {
    if (WIFSIGNALED(status))
        return text_of("is killed by SIG", sigabbrev_np(WTERMSIG(status)));
    return WEXITSTATUS(status) == sweep_status_of_harm
               ? "finds its own descriptors closed or written to"
               : text_of("exits with ", WEXITSTATUS(status));
}

std::string first_line(const std::string &text) {
    return text.substr(0, text.find('\n'));
}

class Trial {
public:
    Trial(Stage &stage, const Case &given, bool traces, bool is_verbose, bool reads_epochs)
        : stage_(stage), world_(stage.world()), case_(given), machine_(stage), traces_(traces),
          is_verbose_(is_verbose), reads_epochs_(reads_epochs) {}

    std::vector<TracedCall> run() {
        stage_.meanwhile = [this](int slot) { run_meanwhile(slot); };
        run_script(case_.script);
        if (case_.fault.action != sweep_nothing && !has_struck_)
            throw Skip{"the step made no such call this time"};
        return trace_;
    }

private:
    struct Host {
        int slot = -1;
        bool has_ticked = false;
        bool is_excused = false;
    };

    void run_script(const std::string &script) {
        for (const std::string &step : split(replaced(script, "@", machine_.directory()), ';')) {
            Words words = split(step, ' ');
            std::string label;
            if (words[0].ends_with(':')) {
                label = words[0].substr(0, words[0].size() - 1);
                words.erase(words.begin());
            }
            say(step);
            const std::string outer_label = std::exchange(label_, label);
            world_.elapsed_ns += sweep_second / 100;
            run_step(words);
            label_ = outer_label;
        }
    }

    void run_step(const Words &words) {
        static const std::map<std::string, void (Trial::*)(const Words &)> verbs = {
            {"publish", &Trial::publish},         {"read", &Trial::read},
            {"try", &Trial::try_reader},          {"set", &Trial::set_rule},
            {"check", &Trial::check_total},       {"exact", &Trial::check_exact},
            {"live", &Trial::check_live},         {"dead", &Trial::check_dead},
            {"window", &Trial::check_window},     {"logged", &Trial::check_log},
            {"steady", &Trial::forbid_new_epoch}, {"excuse", &Trial::excuse},
            {"moves", &Trial::allow_moves}};
        if (const auto verb = verbs.find(words[0]); verb != verbs.end())
            (this->*verb->second)(words);
        else if (words[0].size() == 1)
            run_in_host(words);
        else
            machine_.act(words);
    }

    void say(const std::string &text) const {
        if (!is_verbose_)
            return;
        for (const std::string &line : split(text, '\n'))
            dprintf(1, "# %s\n", line.c_str());
    }

    std::string log() const { return {world_.log, world_.log_size}; }

    // Faults

    bool is_faulty_step() const { return !label_.empty() && label_ == case_.fault.label; }

    template <class Work>
    void with_fault(Work work) {
        const bool is_faulty = is_faulty_step();
        const bool is_traced = traces_ && !label_.empty();
        if (is_faulty) {
            const Fault &fault = case_.fault;
            world_.fault = {{}, fault.number, fault.action, fault.error, 0, 0, {}};
            snprintf(world_.fault.kind, sizeof world_.fault.kind, "%s", fault.kind.c_str());
        }
        world_.trace_size = 0;
        world_.is_tracing = is_traced ? 1 : 0;
        work();
        world_.is_tracing = 0;
        for (const std::string &line : split({world_.trace, world_.trace_size}, '\n')) {
            const Words parts = split(line + "\t?", '\t');
            trace_.push_back({label_, parts[0], parts[1] == "1", parts[2]});
        }
        if (is_faulty) {
            has_struck_ = world_.fault.has_struck != 0;
            world_.fault.action = sweep_nothing;
        }
    }

    void run_meanwhile(int slot) {
        stopped_slot_ = slot;
        run_script(replaced(case_.fault.meanwhile, "%", world_.fault.path));
        stopped_slot_ = -1;
    }

    // Hosts

    void publish(const Words &words) {
        settings_ = "name=swept; publish=" + words[1];
        target_ = words[1] == "on" ? "swept" : words[1];
        if (words[1] != "on" && words[1][0] != '/')
            target_ = machine_.directory() + "/" + words[1];
    }

    bool is_ready(const std::string &name) {
        return hosts_[name].slot >= 0 && hosts_[name].slot != stopped_slot_;
    }

    void run_in_host(const Words &words) {
        const std::string &name = words[0];
        if (words[1] == "start") {
            start_count();
            hosts_[name] = {stage_.start_host(settings_, machine_.directory())};
        } else if (words[1] == "from") {
            if (is_ready(words[2]))
                hosts_[name] = {stage_.fork_from(hosts_[words[2]].slot)};
        } else if (is_ready(name)) {
            std::string order;
            for (size_t i = 1; i < words.size(); i++)
                order += words[i] + ' ';
            give_order(name, order);
        }
    }

    void give_order(const std::string &name, const std::string &order) {
        Host &host = hosts_[name];
        const unsigned logged = world_.log_size;
        with_fault([&] { stage_.order(host.slot, order); });
        say(log().substr(logged));
        const bool was_struck = is_faulty_step() && has_struck_;
        const sweep_action action = was_struck ? case_.fault.action : sweep_nothing;
        if (action == sweep_break && !host.has_ticked)
            host.is_excused = true;
        host.has_ticked = host.has_ticked || contains(order, "tick") || contains(order, "flush");
        if (!stage_.lives(host.slot))
            note_end(name, action == sweep_kill || contains(order, "crash"), order);
        else if (action == sweep_delay)
            run_script(replaced(case_.fault.meanwhile, "%", name));
    }

    void note_end(const std::string &name, bool was_killed, const std::string &order) {
        Host &host = hosts_[name];
        const sweep_process &process = stage_.process(std::exchange(host.slot, -1));
        if (WIFEXITED(process.status) && WEXITSTATUS(process.status) == sweep_status_of_refusal)
            throw Skip{text_of("the machine refuses \"", order, "\": ", split(log(), '\n').back())};
        if (process.status != (was_killed ? SIGKILL : 0))
            throw Failure{text_of("host: ", name, ' ', describe(process.status))};
        ended_calls_ += process.calls;
        kills_ += was_killed ? 1 : 0;
        if (host.is_excused && !log().empty())
            allow_loss(process.calls);
        else if (was_killed)
            allow_loss(process.calls - process.calls_at_last_tick);
    }

    // The truth

    void start_count() {
        carried_ = last_total_;
        carried_failures_ = last_failures_;
        ended_calls_ = 0;
        losses_ = {0};
        highest_.clear();
    }

    void allow_loss(uint64_t calls) {
        for (const uint64_t loss : std::set(losses_))
            losses_.insert(loss + calls);
    }

    uint64_t true_count() const {
        uint64_t calls = ended_calls_;
        for (const auto &[name, host] : hosts_)
            calls += host.slot >= 0 ? stage_.process(host.slot).calls : 0;
        return calls;
    }

    // A new master may go on with the epoch of the last.
    bool is_right(uint64_t total) const {
        return losses_.contains(true_count() - total) ||
               losses_.contains(true_count() + carried_ - total);
    }

    std::string shortfall(uint64_t total) const {
        return text_of(total, " of ", true_count(), " calls");
    }

    void excuse(const Words &words) { hosts_[words[1]].is_excused = true; }
    void allow_moves(const Words & /*words*/) { moves_ = true; }
    void forbid_new_epoch(const Words & /*words*/) { is_steady_ = true; }

    // Readings

    Output command(const std::string &arguments) {
        Output output = stage_.run_command(arguments + ' ' + target_);
        say(output.errors);
        const bool was_killed = is_faulty_step() && case_.fault.action == sweep_kill;
        if (!WIFEXITED(output.status) && !was_killed)
            throw Failure{text_of("reader: ", arguments, ' ', describe(output.status))};
        return output;
    }

    static constexpr const char *export_arguments = "export --format prometheus";
    static constexpr const char *report_arguments = "report --format csv --columns count,rate";

    Scrape scrape() {
        Scrape scrape(command(export_arguments));
        say(text_of("  exported: ", shortfall(scrape.calls()), ", ", scrape.failures(),
                    " failures"));
        check_counters(scrape, highest_[epoch()]);
        return scrape;
    }

    std::string epoch() { return reads_epochs_ && !is_steady_ ? epoch_in(command("merge")) : ""; }

    void check_counters(const Scrape &scrape, std::map<std::string, double> &highest) const {
        if (scrape.calls() > true_count() + carried_)
            throw Failure{"excess: the export has " + shortfall(scrape.calls())};
        for (const auto &[series, value] : scrape.series) {
            if (!Scrape::is_counter(series) || value >= highest[series]) {
                highest[series] = value;
                continue;
            }
            if (!reads_epochs_)
                throw NeedsEpochs{};
            throw Failure{text_of("fall: ", series, " falls from ", highest[series], " to ", value,
                                  is_steady_ ? "" : " within an epoch")};
        }
    }

    void read(const Words & /*words*/) { scrape(); }

    // "try export", "try report" or "try history": a reading with the fault in the reader. It must
    // lie between the readings before and after it, unless the command says that it has trouble.
    void try_reader(const Words &words) {
        if (!is_faulty_step() && !traces_)
            return;
        const bool exports = words[1] == "export";
        const std::string arguments =
            exports ? export_arguments
                    : report_arguments + std::string(words[1] == "history" ? " --since 8s" : "");
        const auto calls_in = [&](const Output &output) {
            return exports ? Scrape(output).calls() : Report(output).calls;
        };
        const std::string former_epoch = epoch();
        const Output before = command(arguments);
        std::map<std::string, double> highest = highest_[former_epoch];
        Output output;
        with_fault([&] { output = command(arguments); });
        if (exports && output.status == 0 && epoch() == former_epoch)
            check_counters(Scrape(output), highest);
        const uint64_t calls = calls_in(output);
        if (output.status != 0 || output.errors != before.errors || calls == calls_in(before))
            return;
        // Time has passed for a stopped reader, so its window may lie anywhere.
        const bool has_moved_on = contains(case_.fault.meanwhile, "skip");
        const uint64_t least = words[1] == "history" ? 0 : calls_in(before);
        if (!has_moved_on || calls < least || calls > true_count())
            throw Failure{text_of("reader: ", words[1], " gives ", calls, " calls for ",
                                  calls_in(before), ", with no warning")};
    }

    void set_rule(const Words &words) {
        const Output output = stage_.run_command(text_of("set ", target_, ' ', words[1]));
        if (output.status != 0)
            throw Failure{"set: " + first_line(output.errors)};
    }

    // Checks

    // Once every host has ended.
    void check_total(const Words & /*words*/) {
        const Scrape exported = scrape();
        const Report report(command(report_arguments));
        last_total_ = exported.calls();
        last_failures_ = exported.failures();
        if (report.calls > true_count() + carried_)
            throw Failure{"excess: the report has " + shortfall(report.calls)};
        if (is_right(report.calls)) {
            if (!moves_ && exported.calls() != report.calls && exported.output.errors.empty())
                throw Failure{"export: it has " + shortfall(exported.calls())};
            if (kills_ == 0 && exported.processes("dead") != 0 && !report.warns())
                throw Failure{"dead: a clean exit is listed as a crash"};
            return;
        }
        if (report.output.status != 0)
            throw Failure{"unreadable: " + first_line(report.output.errors)};
        if (!report.warns())
            throw Failure{"silent: " + shortfall(report.calls) + ", with no warning"};
        if (exported.failures() <= (report.calls > true_count() ? carried_failures_ : 0))
            throw Failure{"uncounted: " + shortfall(report.calls) +
                          " and a warning, but latmet_failures_total has not risen"};
    }

    // Where nothing justifies a loss, even with a warning.
    void check_exact(const Words & /*words*/) {
        const Report report(command(report_arguments));
        if (report.output.status != 0)
            throw Failure{"unreadable: " + first_line(report.output.errors)};
        if (!is_right(report.calls))
            throw Failure{"inexact: " + shortfall(report.calls)};
    }

    // Just after a tick of the next start.
    void check_live(const Words & /*words*/) {
        const Scrape exported = scrape();
        if (exported.output.status != 0)
            throw Failure{"next start: " + first_line(exported.output.errors)};
        if (exported.calls() != true_count() && exported.calls() != true_count() + carried_)
            throw Failure{
                text_of("next start: ", shortfall(exported.calls()), " after ", carried_)};
        if (exported.processes("live") != 1)
            throw Failure{
                text_of("next start: ", exported.processes("live"), " processes are live")};
    }

    void check_dead(const Words &words) {
        const uint64_t dead = scrape().processes("dead");
        if (dead != std::stoull(words[1]))
            throw Failure{text_of("dead: ", dead, " processes are listed as dead, for ", words[1])};
    }

    // "window SECONDS RATE": the history has a point every 10 s, so it may be out by that much.
    void check_window(const Words &words) {
        const Report report(command(text_of(report_arguments, " --since ", words[1], 's')));
        const double rate = std::stod(words[2]);
        const double seconds = static_cast<double>(report.calls) / rate;
        if (std::abs(seconds - std::stod(words[1])) > 11 || std::abs(report.rate / rate - 1) > 0.2)
            throw Failure{text_of("window: the last ", words[1], " s have ", report.calls,
                                  " calls at ", report.rate, " a second, for ", rate)};
    }

    // "logged WORD LEAST MOST": so many lines of the hosts' log have the word.
    void check_log(const Words &words) {
        int count = 0;
        for (const std::string &line : split(log(), '\n'))
            count += contains(line, words[1]) ? 1 : 0;
        if (count < std::stoi(words[2]) || count > std::stoi(words[3]))
            throw Failure{text_of("log: ", count, " lines have \"", words[1], '"')};
    }

    Stage &stage_;
    sweep_world &world_;
    const Case &case_;
    Machine machine_;
    bool traces_;
    bool is_verbose_;
    bool reads_epochs_;

    std::string settings_;
    std::string target_;
    std::string label_;
    std::map<std::string, Host> hosts_;
    int stopped_slot_ = -1;
    bool has_struck_ = false;
    std::vector<TracedCall> trace_;

    uint64_t ended_calls_ = 0;
    std::set<uint64_t> losses_{0}; // each sum of those that are allowed
    int kills_ = 0;
    uint64_t last_total_ = 0;
    uint64_t last_failures_ = 0;
    uint64_t carried_ = 0; // the total before this master started
    uint64_t carried_failures_ = 0;
    bool moves_ = false; // a run may go on in another user's service
    bool is_steady_ = false;
    std::map<std::string, std::map<std::string, double>> highest_; // by epoch and series
};

} // namespace

std::vector<TracedCall> run_case(Stage &stage, const Case &given, bool traces, bool is_verbose) {
    try {
        return Trial(stage, given, traces, is_verbose, is_verbose).run();
    } catch (const NeedsEpochs &) {
        return Trial(stage, given, traces, is_verbose, true).run();
    }
}

} // namespace sweep
