#pragma once

namespace latmet::runtime {

// The `report` setting. It writes nothing if the process has recorded nothing.
void write_exit_report();

} // namespace latmet::runtime
