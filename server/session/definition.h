// What a session is about: its spec, checked and ready for use.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "session/records.h"
#include "space/outputs.h"
#include "space/space.h"

namespace sonde {

// Immutable, and shared by all versions of a session until its next update.
struct Definition {
  // `previous` is null for a session's first.
  static absl::StatusOr<std::shared_ptr<const Definition>> Load(const stored::Definition& record,
                                                                const Definition* previous);

  // Checks a new session's spec, draws a seed if it has none, resolves its strategy, and fills in `record`.
  static absl::StatusOr<std::shared_ptr<const Definition>> Create(const v1::SessionSpec& spec, stored::Record& record);

  // The same for this definition as changed by `request`.
  absl::StatusOr<std::shared_ptr<const Definition>> Update(const v1::UpdateSessionRequest& request,
                                                           stored::Record& record) const;

  // Refuses a spec under which this one's trials would mean something else.
  absl::Status CheckSuccessor(const v1::SessionSpec& next) const;
  // Refuses a resolved strategy that has no meaning here.
  absl::Status CheckStrategy(const v1::Strategy& resolved) const;

  Index width() const { return space.dimension() + outputs.size(); }

  v1::SessionSpec spec;                   // with its seed, and without its pool
  std::shared_ptr<const v1::Table> pool;  // as it was sent, since later constraints may admit more of it
  v1::Strategy strategy;                  // resolved
  Space space;
  Outputs outputs;
  std::size_t bytes = 0;  // in memory, roughly
};

}  // namespace sonde
