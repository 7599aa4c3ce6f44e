// From the names that clients use to the log's numbers.
#pragma once

#include "session/definition.h"

namespace sonde {

// A result in the log's terms, checked in itself but not against its trial.
struct Reading {
  RowVector setting;        // kAbsent where the result names none; empty if it has no point
  stored::Outcome given;    // its values, error bars, missing outputs, failure and metadata
  std::vector<Index> gaps;  // in its series: missing, unless the trial has a value there
};

Reading ReadResult(const Definition& definition, const v1::Result& result, const std::string& field,
                   Violations& violations);

}  // namespace sonde
