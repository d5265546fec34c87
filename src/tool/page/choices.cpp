#include "tool/page/choices.hpp"

#include "tool/view/choices.hpp"

#include <charconv>

namespace latmet::tool::page {

Choices::Choices(const std::multimap<std::string, std::string> &query) : window(usual_window) {
    const std::map<std::string_view, std::string *> texts = {
        {"service", &service}, {"window", &window}, {"row", &row},      {"zoom", &zoom},
        {"call", &call},       {"sort", &sort},     {"filter", &filter}};
    for (const auto &[name, value] : query) {
        if (const auto text = texts.find(name); text != texts.end())
            *text->second = value;
        else if (name == "reversed" || name == "flat")
            (name == "flat" ? flat : reversed) = value == "true";
        else if (name == "fold" || name == "unfold")
            (name == "fold" ? fold : unfold).insert(value);
        else if (name == "from")
            std::from_chars(value.data(), value.data() + value.size(), from);
    }
}

} // namespace latmet::tool::page
