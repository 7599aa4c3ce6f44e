// The dashboard's files, which are compiled into the server.
#pragma once

#include <span>
#include <string_view>

namespace sonde {

struct DashboardFile {
  std::string_view path;  // such as "/" or "/main.js"
  std::string_view content_type;
  std::string_view body;
};

std::span<const DashboardFile> DashboardFiles();

// The Content-Security-Policy to serve them with. Heat maps are `data:` images; nothing comes from another host.
inline constexpr std::string_view kDashboardPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

}  // namespace sonde
