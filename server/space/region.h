// The settings that keep a space's linear rules, as well as its bounds and steps.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/errors.h"
#include "numeric/matrix.h"
#include "numeric/random.h"
#include "space/axis.h"
#include "space/rule.h"

namespace sonde {

class Region {};

}  // namespace sonde
