#include "rpc/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace sonde {
namespace {

spdlog::logger& Logger() {
  // Never destroyed, since gRPC's threads may log while the process exits.
  static spdlog::logger* const logger = [] {
    auto* made = new spdlog::logger("sonde", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_pattern("time=%Y-%m-%dT%H:%M:%S.%eZ level=%l %v", spdlog::pattern_time_type::utc);
    return made;
  }();
  return *logger;
}

spdlog::level::level_enum ToSpdlog(LogLevel level) {
  constexpr spdlog::level::level_enum kLevels[] = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                                   spdlog::level::err};
  return kLevels[static_cast<int>(level)];
}

bool IsBare(char c) { return absl::ascii_isgraph(c) && c != '"' && c != '=' && c != '\\'; }

}  // namespace

void SetLogLevel(LogLevel level) { Logger().set_level(ToSpdlog(level)); }

void Log(LogLevel level, const char* event, const std::vector<std::pair<const char*, std::string>>& fields) {
  if (!Logger().should_log(ToSpdlog(level))) return;
  std::string line = absl::StrCat("event=", event);
  for (const auto& [key, value] : fields) {
    if (value.empty()) continue;
    const bool bare = std::all_of(value.begin(), value.end(), IsBare);
    absl::StrAppend(&line, " ", key, "=", bare ? value : absl::StrCat("\"", absl::Utf8SafeCEscape(value), "\""));
  }
  Logger().log(ToSpdlog(level), spdlog::string_view_t(line));
}

}  // namespace sonde
