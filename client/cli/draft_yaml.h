// A drafted spec as a file for a person to edit.
#pragma once

#include <string>

#include "sonde/v1/session.pb.h"

namespace sonde::cli {

// Writes what a draft has: ranges, labels, constraints, and a goal to maximise or minimise.
std::string DraftYaml(const v1::SessionSpec& spec);

}  // namespace sonde::cli
