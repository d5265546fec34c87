#pragma once

#include "log/sink.hpp"
