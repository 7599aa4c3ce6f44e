// Tells a user why a spec is not the one that a session was created with.
#pragma once

#include <string>

#include "sonde/v1/session.pb.h"

namespace sonde {

// The first difference between two specs, in words, or empty.
std::string Difference(v1::SessionSpec stored_spec, v1::SessionSpec sent_spec);

}  // namespace sonde
