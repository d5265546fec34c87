// Headless Chromium, driven through ChromeDriver's WebDriver protocol.
#pragma once

#include "support/process.hpp"

namespace test {

// The destructor fails the test if the console has an error or a warning that take_complaints() has
// not taken.
class Browser {
public:
    Browser();
    Browser(const Browser &) = delete;
    Browser &operator=(const Browser &) = delete;
    ~Browser();

    void open(const std::string &url);
    void set_width(int pixels);

    // These act, as a person would, on the first element that the CSS selector finds.
    void click(const std::string &selector);
    void type(const std::string &selector, const std::string &text);

    void reload();
    // Prints the page, and returns the text that is on the paper.
    std::string printed_text();

    // The value of a JavaScript expression, as a string.
    std::string evaluate(const std::string &expression);
    // The text of each element that the selector finds, with a | between them.
    std::string texts(const std::string &selector);

    // Waits until texts(selector) matches the regular expression.
    void await(const std::string &selector, const std::string &pattern);

    // The console's errors and warnings since the last call.
    std::string take_complaints();

private:
    std::string request(const std::string &method, const std::string &path, const std::string &body,
                        const std::string &jq_filter = ".value");
    std::string element_path(const std::string &selector);

    Process driver_;
    std::string url_;
};

// A selector for the element with that data-key.
std::string key(const std::string &name);

} // namespace test
