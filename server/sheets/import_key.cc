#include "sheets/import_key.h"

#include <fmt/format.h>

#include <cstdint>

namespace sonde::sheets {
namespace {

constexpr std::size_t kDigestSize = 16;

}  // namespace

// FNV-1a, which unlike std::hash is the same in every build.
std::string Digest(const std::string& text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char c : text) hash = (hash ^ c) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

std::string ContentDigest(const v1::SessionSpec& spec, const std::vector<std::string>& names,
                          const v1::Result& result) {
  std::string text = result.has_failure() ? "failure\n" : "";
  for (const v1::Parameter& parameter : spec.parameters()) {
    const auto found = result.point().fields().find(parameter.name());
    if (found == result.point().fields().end()) continue;
    text += fmt::format("{}{}\n", found->second.number_value(), found->second.string_value());
  }
  for (const std::string& name : names) {
    if (result.values().contains(name)) text += fmt::format("{}={}\n", name, result.values().at(name));
  }
  return Digest(text);
}

std::string FileOf(const v1::Trial& trial) { return trial.import_key().substr(0, kDigestSize); }

std::string ContentOf(const v1::Trial& trial) {
  return trial.import_key().size() > 2 * kDigestSize ? trial.import_key().substr(kDigestSize + 1, kDigestSize) : "";
}

}  // namespace sonde::sheets
