// The key that an imported result is stored with, FILE-CONTENT-N: digests of the file's name and of the row, and a
// count that tells equal rows apart. Keys are stored, so the digests must never change.
#pragma once

#include <string>
#include <vector>

#include "sonde/v1/session.pb.h"
#include "sonde/v1/trial.pb.h"

namespace sonde::sheets {

std::string Digest(const std::string& text);
// `names` are those of all the responses' values.
std::string ContentDigest(const v1::SessionSpec& spec, const std::vector<std::string>& names, const v1::Result& result);

// The two digests in a trial's key. Empty if it has none.
std::string FileOf(const v1::Trial& trial);
std::string ContentOf(const v1::Trial& trial);

}  // namespace sonde::sheets
