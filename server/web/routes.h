// What the HTTP port serves: every RPC as JSON, the dashboard, trials as CSV, metrics and probes.
#pragma once

#include <string>
#include <vector>

#include "rpc/service.h"
#include "web/http.h"

namespace sonde {

// `hostnames` are the names, besides localhost and IP addresses, by which a server without tokens may be reached.
HttpResponse AnswerHttp(Service& service, const std::vector<std::string>& hostnames, const HttpRequest& request);

}  // namespace sonde
