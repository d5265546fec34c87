#include "tool/page/choices.hpp"

#include "tool/view/choices.hpp"

#include <charconv>

namespace latmet::tool::page {

Choices::Choices(const std::multimap<std::string, std::string> &query) : window(usual_window) {
    const std::map<std::string_view, std::string *> texts = {
        {"service", &service}, {"window", &window}, {"row", &row},
        {"zoom", &zoom},       {"sort", &sort},     {"filter", &filter}};
    const std::map<std::string_view, bool *> flags = {
        {"reversed", &reversed}, {"flat", &flat}, {"whole", &whole}};
    const std::map<std::string_view, decltype(fold) *> sets = {
        {"fold", &fold}, {"unfold", &unfold}, {"expand", &expand}};
    for (const auto &[name, value] : query) {
        if (const auto text = texts.find(name); text != texts.end())
            *text->second = value;
        else if (const auto flag = flags.find(name); flag != flags.end())
            *flag->second = value == "true";
        else if (const auto set = sets.find(name); set != sets.end())
            set->second->insert(value);
        else if (name == "reading")
            std::from_chars(value.data(), value.data() + value.size(), reading);
        else if (name == "from")
            std::from_chars(value.data(), value.data() + value.size(), from);
    }
}

} // namespace latmet::tool::page
