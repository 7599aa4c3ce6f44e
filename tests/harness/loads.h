// Sessions that keep a server busy, or hardly at all.
#pragma once

#include <string>

#include "sonde/client.h"

namespace sonde::test {

// Creates a session with `inputs` parameters x0, x1... in [0, 1], a response y, and that many `results`.
void CreateMeasuredSession(const Client& client, const std::string& session_id, int inputs, int results);

v1::SuggestNextRequest Suggest(const std::string& session_id, int count = 1);

// Reports y for a trial of such a session.
v1::ReportResultRequest Measure(const std::string& session_id, const v1::Trial& trial);

// Creates the session "heavy", and returns a request that takes it many seconds.
v1::SuggestNextRequest CreateHeavySession(const Client& client);

}  // namespace sonde::test
