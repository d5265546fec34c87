#include "tool/publisher.hpp"

#include <algorithm>

namespace test {

Publisher::Publisher(const std::string &name, unsigned workers)
    : Process(
          {"env",
           "LATMET=log=none; period=20ms; publish=" + scratch_directory() + "/pub; name=" + name,
           BUILD_ROOT "/tests/tool/subject", std::to_string(workers)}),
      target_("pub/" + std::to_string(pid())) {
    ck_assert(eventually([&] {
        const auto is_ready = [&](const std::string &file) {
            if (!file.ends_with(".json"))
                return false;
            const std::string snapshot = read_file_or_empty("pub/" + file);
            if (snapshot.find("\"beat\",\"count\":0") != std::string::npos ||
                snapshot.find("\"beat\"") == std::string::npos)
                return false;
            if (snapshot.find("\"pid\":" + std::to_string(pid()) + ',') != std::string::npos)
                stem_ = "pub/" + file.substr(0, file.rfind('.'));
            return true;
        };
        const std::vector<std::string> files = files_in("pub");
        return std::count_if(files.begin(), files.end(), is_ready) > static_cast<long>(workers) &&
               !stem_.empty();
    }));
}

std::string Publisher::file(const std::string &ending) const {
    return stem_ + ending;
}

} // namespace test
