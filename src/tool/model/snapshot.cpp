#include "tool/model/snapshot.hpp"

#include "format/json.hpp"
#include "tool/base/text.hpp"

namespace latmet::tool {

std::string Source::key() const {
    // A service's pid and host change as runs join it, so they cannot be part of its key.
    if (is_service())
        return run + '\0' + name;
    return run + '\0' + std::to_string(pid) + '\0' + host + '\0' + name;
}

std::string Source::title() const {
    if (!name.empty())
        return name;
    return is_merged() ? "merged" : "unnamed";
}

Snapshot::Snapshot() = default;
Snapshot::Snapshot(const Snapshot &) = default;
Snapshot::Snapshot(Snapshot &&) noexcept = default;
Snapshot &Snapshot::operator=(const Snapshot &) = default;
Snapshot &Snapshot::operator=(Snapshot &&) noexcept = default;
Snapshot::~Snapshot() = default;

template <class View, class Value>
void SnapshotView::point(View &view, const Value &value) {
    if constexpr (stats::HasKeys<View>) {
        stats::for_each_key([&](auto, auto &to, const auto &from) { this->point(to, from); }, view,
                            value);
    } else if constexpr (std::is_same_v<View, Value>) {
        view = value;
    } else if constexpr (std::is_same_v<View, Text>) {
        view = text_of(value);
    } else if constexpr (std::is_same_v<View, decltype(slice_of(value))>) {
        view = slice_of(value);
    } else if (!value.empty()) {
        using Item = std::remove_cvref_t<decltype(view[0])>;
        const auto items = std::make_shared<std::vector<Item>>(value.size());
        lists_.push_back(items);
        for (size_t i = 0; i < value.size(); i++)
            point((*items)[i], value[i]);
        view = slice_of(*items);
    }
}

SnapshotView::SnapshotView(const Snapshot &snapshot) {
    point(view_, snapshot);
}

std::string to_json(const Snapshot &snapshot) {
    StringOutput out;
    format::write_json(out, SnapshotView(snapshot).get());
    return out.take();
}

} // namespace latmet::tool
