#pragma once

#include "service/service_files.hpp"

namespace latmet::service {

// The run that has this lock is the compactor.
class CompactorLock : os::Guard {
public:
    explicit CompactorLock(const ServiceDirectory &service);
    ~CompactorLock();

    int error() const { return error_; }
    // False once the lock file has gone. Other runs remove it if this compactor seems to be
    // stopped.
    bool is_in_place() const;

private:
    int directory_;
    os::File file_;
    int error_;
};

} // namespace latmet::service
