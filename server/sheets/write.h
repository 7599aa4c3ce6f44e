// CSV for spreadsheets. Numbers read back bit for bit, and text that a spreadsheet would run as a formula gets a
// leading apostrophe, which Sheet removes again. With ',' as the decimal mark, semicolons separate the cells.
#pragma once

#include <string>
#include <vector>

#include "sonde/v1/analysis.pb.h"
#include "sonde/v1/session.pb.h"
#include "sonde/v1/trial.pb.h"

namespace sonde::sheets {

// One row a trial, which ReadResults reads back. For pending trials this is a run sheet, with responses to fill in.
std::string TrialsCsv(const v1::Session& session, const std::vector<v1::Trial>& trials, char decimal_mark = '.');

// The points, then NAME_mean and NAME_stddev for each response, then in_spec_probability if there is one.
std::string PredictionsCsv(const v1::Table& points, const v1::GetPosteriorResponse& posterior, char decimal_mark = '.');

std::string TableCsv(const v1::Table& table, char decimal_mark = '.');

}  // namespace sonde::sheets
