// The process's log: one line an event on standard error, as key=value pairs (logfmt).
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace sonde {

enum class LogLevel { kDebug, kInfo, kWarning, kError };

void SetLogLevel(LogLevel level);

// Values are quoted and escaped where needed, so users' text cannot forge a field or a line. Empty ones are left out.
void Log(LogLevel level, const char* event, const std::vector<std::pair<const char*, std::string>>& fields = {});

}  // namespace sonde
