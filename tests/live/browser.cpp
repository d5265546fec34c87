#include "live/browser.hpp"

#include "format/escape.hpp"
#include "live/scene.hpp"
#include "support/runner.hpp"

#include <csignal>
#include <unistd.h>

namespace test {
namespace {

std::string json(const std::string &text) {
    latmet::format::ShortString<4096> quoted;
    quoted << latmet::format::JsonString{text.c_str()};
    ck_assert_int_eq(quoted.finish(), 0);
    return quoted.terminated();
}

Command driver_command() {
    for (const char *program : {"chromedriver", "curl", "jq"})
        require_program(program);
    return {"env", "HOME=" + scratch_directory(), "TMPDIR=" + scratch_directory(), "chromedriver",
            "--port=0"};
}

std::string capabilities() {
    std::string flags = json("--user-data-dir=" + scratch_directory() + "/profile");
    // These flags keep the browser from reaching anything but loopback, and from using /dev/shm.
    for (const char *flag :
         {"--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
          "--disable-background-networking", "--disable-component-update", "--disable-sync",
          "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
          "--disable-dev-shm-usage", "--window-size=1280,1000"})
        flags += "," + json(flag);
    if (geteuid() == 0)
        flags += "," + json("--no-sandbox");
    return R"({"capabilities": {"alwaysMatch": {"goog:loggingPrefs": {"browser": "WARNING"},
               "goog:chromeOptions": {"args": [)" +
           flags + "]}}}}";
}

} // namespace

Browser::Browser() : driver_(driver_command()) {
    url_ = "http://127.0.0.1:" +
           await_match([&] { return driver_.out(); }, "successfully on port ([0-9]+)\\.") +
           "/session";
    url_ += "/" + request("POST", "", capabilities(), ".value.sessionId");
}

Browser::~Browser() {
    const std::string complaints = take_complaints();
    request("DELETE", "", "{}");
    driver_.stop(SIGTERM);
    ASSERT_TEXT(complaints, "");
}

void Browser::open(const std::string &url) {
    request("POST", "/url", R"({"url": )" + json(url) + "}");
}

// Emulates the width, since a real window cannot be made as narrow as a phone.
void Browser::set_width(int pixels) {
    request("POST", "/goog/cdp/execute",
            R"({"cmd": "Emulation.setDeviceMetricsOverride", "params": {"height": 900,
                "deviceScaleFactor": 1, "mobile": false, "width": )" +
                std::to_string(pixels) + "}}");
}

void Browser::click(const std::string &selector) {
    request("POST", element_path(selector) + "/click", "{}");
}

void Browser::type(const std::string &selector, const std::string &text) {
    request("POST", element_path(selector) + "/value", R"({"text": )" + json(text) + "}");
}

void Browser::reload() {
    request("POST", "/refresh", "{}");
}

std::string Browser::printed_text() {
    require_program("pdftotext");
    // WebDriver's own /print gives up after 10 s, which a busy machine may need.
    const std::string pdf = request("POST", "/goog/cdp/execute",
                                    R"({"cmd": "Page.printToPDF", "params": {}})", ".value.data");
    return output_of({"sh", "-c", "base64 --decode | pdftotext -layout - -"}, pdf);
}

std::string Browser::evaluate(const std::string &expression) {
    return request("POST", "/execute/sync",
                   R"({"args": [], "script": )" + json("return String(" + expression + ")") + "}");
}

std::string Browser::texts(const std::string &selector) {
    return evaluate("[...document.querySelectorAll(" + json(selector) +
                    ")].map((each) => each.textContent).join('|')");
}

void Browser::await(const std::string &selector, const std::string &pattern) {
    await_match([&] { return texts(selector); }, pattern);
}

std::string Browser::take_complaints() {
    return request("POST", "/se/log", R"({"type": "browser"})", ".value[].message");
}

std::string Browser::request(const std::string &method, const std::string &path,
                             const std::string &body, const std::string &jq_filter) {
    const std::string answer = fetch(url_ + path, {"--request", method, "--data-binary", body});
    return output_of({"jq", "--join-output", jq_filter}, answer);
}

std::string Browser::element_path(const std::string &selector) {
    return "/element/" + request("POST", "/element",
                                 R"({"using": "css selector", "value": )" + json(selector) + "}",
                                 ".value[]");
}

std::string key(const std::string &name) {
    return "[data-key='" + name + "']";
}

} // namespace test
