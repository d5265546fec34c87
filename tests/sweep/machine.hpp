// What a machine does to a service: the verbs of a script that concern clocks, files and mounts.
#pragma once

#include "stage.hpp"

namespace sweep {

class Machine {
public:
    // Returns the case an empty stage and an empty directory.
    explicit Machine(Stage &stage);
    Machine(const Machine &) = delete;
    ~Machine();

    const std::string &directory() const { return directory_; }
    void act(const Words &words);

private:
    void skip(const Words &words);
    void step(const Words &words);
    void suspend(const Words &words);
    void hang(const Words &words);
    void make_directory(const Words &words);
    void remove(const Words &words);
    void remove_by_ending(const Words &words);
    void clean(const Words &words);
    void mount(const Words &words);
    void remount(const Words &words);
    void fill(const Words &words);
    void free(const Words &words);
    void need_root(const Words &words);

    void add_mount(const std::string &source, const std::string &path, unsigned long flags,
                   const std::string &options);
    void require_inside(const std::string &path) const;

    Stage &stage_;
    std::string directory_;
    Words mounts_;
};

} // namespace sweep
