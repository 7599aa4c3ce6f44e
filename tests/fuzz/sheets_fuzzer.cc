// Any file is refused with a reason or read, and a table that was read survives being written and read again.
#include "base/errors.h"
#include "fuzz/edits.h"
#include "sheets/read.h"
#include "sheets/write.h"
#include "support/testing.h"

namespace sonde::fuzz {
namespace {

void ReadUnder(const sheets::Sheet& sheet, const v1::SessionSpec& spec) {
  sheets::Notes notes;
  const absl::StatusOr<v1::Table> points = sheets::ReadPoints(sheet, spec, &notes);
  for (const absl::Status& status : {points.status(), sheets::ReadResults(sheet, spec, &notes).status(),
                                     sheets::ReadObservations(sheet, spec, &notes).status()}) {
    Require(status.ok() || !ReasonOf(status).empty(), status.ToString(), spec);
  }
  if (!points.ok()) return;
  const absl::StatusOr<sheets::Sheet> written = sheets::Sheet::Parse("written", sheets::TableCsv(*points));
  Require(written.ok(), written.status().ToString(), *points);
  const absl::StatusOr<v1::Table> again = sheets::ReadPoints(*written, spec);
  Require(again.ok(), again.status().ToString(), *points);
  Require(again->SerializeAsString() == points->SerializeAsString(), "read as " + again->ShortDebugString(), *points);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const v1::SessionSpec kSpec = test::Json(R"({
    "parameters": [{"name": "kelvin", "continuous": {"min": 300, "max": 900}, "unit": "K"},
                   {"name": "solvent", "categorical": {"labels": ["THF", "DMF", "=1+1", "1,5"]}}],
    "responses": [{"name": "yield"}, {"name": "head", "axis": {"name": "hours", "values": [0.5, 1]}}]})");
  const absl::StatusOr<sheets::Sheet> sheet = sheets::Sheet::Parse("file", {reinterpret_cast<const char*>(data), size});
  if (!sheet.ok()) return 0;
  ReadUnder(*sheet, kSpec);
  if (const absl::StatusOr<v1::SessionSpec> draft = sheets::DraftSpec(*sheet); draft.ok()) ReadUnder(*sheet, *draft);
  return 0;
}

}  // namespace sonde::fuzz
