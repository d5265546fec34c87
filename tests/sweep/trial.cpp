#include "trial.hpp"

#include "judge.hpp"
#include "machine.hpp"

#include <filesystem>
#include <sys/wait.h>
#include <utility>

namespace sweep {
namespace {

class Trial {
public:
    Trial(Stage &stage, const Case &given, bool reads_epochs)
        : stage_(stage), world_(stage.world()), case_(given), machine_(stage),
          judge_(stage, truth_, reads_epochs) {}

    std::vector<TracedCall> run() {
        stage_.meanwhile = [this](int slot) {
            stopped_slot_ = slot;
            run_script(replaced(meanwhile_, "%", world_.fault.path));
            stopped_slot_ = -1;
        };
        run_script(case_.script);
        if (case_.fault.action != sweep_nothing && !has_struck_)
            throw Failure{"script: the step has not made that call this time"};
        return trace_;
    }

private:
    struct Host {
        int slot = -1;
        uint64_t counted_calls = 0; // those that are in `truth_`
        bool has_ticked = false;
        bool is_cut_off = false; // since before its first tick
    };

    void run_script(const std::string &script) {
        for (const std::string &step : split(replaced(script, "@", machine_.directory()), ';')) {
            Words words = split(step, ' ');
            std::string label;
            if (words[0].ends_with(':')) {
                label = words[0].substr(0, words[0].size() - 1);
                words.erase(words.begin());
            }
            stage_.say(step);
            const std::string outer_label = std::exchange(label_, label);
            world_.elapsed_ns += sweep_second / 100;
            count_calls();
            run_step(words);
            label_ = outer_label;
        }
    }

    void run_step(const Words &words) {
        const std::string &verb = words[0];
        if (verb == "remove" && std::filesystem::is_directory(words.at(1)))
            truth_.has_lost_a_directory = true;
        if (verb.size() == 1)
            run_in_host(words);
        else if (verb == "publish") // "publish PLACE", for the masters that start later
            publish(words.at(1));
        else if (verb == "set") // "set RULE NAME": the command sets it, while that host ticks
            set_rule(words.at(1), words.at(2));
        else if (verb == "cut-off") // "cut-off NAME": this host can never publish
            hosts_[words.at(1)].is_cut_off = true;
        else if (verb == "logged") // "logged WORD LEAST MOST" counts the lines with that word
            check_log(words.at(1), std::stoi(words.at(2)), std::stoi(words.at(3)));
        else if (verb == "try") // "try READING", with the fault in the command
            try_reader(words.at(1));
        else if (!judge_.check(words))
            machine_.act(words);
    }

    void publish(const std::string &place) {
        settings_ = "name=swept; publish=" + place;
        if (place == "on")
            target_ = "swept";
        else
            target_ = place[0] == '/' ? place : machine_.directory() + '/' + place;
        judge_.watch(target_);
    }

    void set_rule(const std::string &rule, const std::string &name) {
        meanwhile_ = name + " tick";
        const Output output = stage_.run_command(text_of("set ", target_, ' ', rule));
        if (output.status != 0)
            throw Failure{"set: " + first_line(output.errors)};
    }

    std::string log() const { return {world_.log, world_.log_size}; }

    void check_log(const std::string &word, int least, int most) const {
        int count = 0;
        for (const std::string &line : split(log(), '\n'))
            count += contains(line, word) ? 1 : 0;
        if (count < least || count > most)
            throw Failure{text_of("log: ", count, " lines have \"", word, '"')};
    }

    bool is_faulty_step() const { return !label_.empty() && label_ == case_.fault.label; }
    bool is_traced_step() const { return !label_.empty() && case_.fault.label.empty(); }

    void with_fault(const Judge::Work &work) {
        if (is_faulty_step()) {
            const Fault &fault = case_.fault;
            meanwhile_ = fault.meanwhile;
            world_.fault = {{}, fault.number, fault.action, fault.error, 0, {}};
            snprintf(world_.fault.kind, sizeof world_.fault.kind, "%s", fault.kind.c_str());
        }
        world_.trace_size = 0;
        world_.is_tracing = is_traced_step() ? 1 : 0;
        work();
        world_.is_tracing = 0;
        for (const std::string &line : split({world_.trace, world_.trace_size}, '\n')) {
            const Words parts = split(line + "\t?", '\t');
            trace_.push_back({label_, parts[0], parts[1] == "1", parts[2]});
        }
        if (is_faulty_step()) {
            has_struck_ = world_.fault.has_struck != 0;
            world_.fault.action = sweep_nothing;
        }
    }

    void try_reader(const std::string &reading) {
        if (is_faulty_step() || is_traced_step())
            judge_.check_faulty_reader(reading, !case_.fault.meanwhile.empty(),
                                       [this](const Judge::Work &work) { with_fault(work); });
    }

    void count_calls() {
        for (auto &[name, host] : hosts_) {
            const uint64_t calls = host.slot >= 0 ? stage_.process(host.slot).calls : 0;
            if (calls > host.counted_calls)
                truth_.calls += calls - std::exchange(host.counted_calls, calls);
        }
    }

    bool is_ready(const std::string &name) {
        return hosts_[name].slot >= 0 && hosts_[name].slot != stopped_slot_;
    }

    void run_in_host(const Words &words) {
        const std::string &name = words[0];
        if (words.at(1) == "start") {
            truth_ = {};
            judge_.note_new_master();
            hosts_[name] = {stage_.start_host(settings_, machine_.directory())};
        } else if (words.at(1) == "from") {
            if (is_ready(words.at(2)))
                hosts_[name] = {stage_.fork_from(hosts_[words.at(2)].slot)};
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
        stage_.say(log().substr(logged));
        count_calls();
        const bool was_struck = is_faulty_step() && has_struck_;
        const sweep_action action = was_struck ? case_.fault.action : sweep_nothing;
        const bool has_ended = !stage_.lives(host.slot);
        if (action == sweep_break && has_ended && !host.has_ticked)
            host.is_cut_off = true;
        host.has_ticked = host.has_ticked || contains(order, "tick") || contains(order, "flush");
        if (has_ended)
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
        truth_.kills += was_killed ? 1 : 0;
        if (host.is_cut_off && contains(log(), "latmet:"))
            truth_.allow_loss(process.calls);
        else if (was_killed)
            truth_.allow_loss(process.calls - process.calls_at_last_tick);
    }

    Stage &stage_;
    sweep_world &world_;
    const Case &case_;
    Machine machine_;
    Truth truth_;
    Judge judge_;

    std::string settings_;
    std::string target_;
    std::string label_; // of the current step
    std::map<std::string, Host> hosts_;
    std::string meanwhile_; // the steps to run while a process is stopped
    int stopped_slot_ = -1;
    bool has_struck_ = false;
    std::vector<TracedCall> trace_;
};

} // namespace

std::vector<TracedCall> run_case(Stage &stage, const Case &given) {
    try {
        return Trial(stage, given, stage.is_verbose).run();
    } catch (const NeedsEpochs &) {
        return Trial(stage, given, true).run();
    }
}

} // namespace sweep
