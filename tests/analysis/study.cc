#include "analysis/study.h"

namespace sonde::test {

Study::Study(v1::SessionSpec spec, const std::string& surrogate, int seed)
    : spec_(std::move(spec)),
      strategy_(Json(R"({"custom": {"surrogate": $0}})", surrogate)),
      space_(Ok(Space::Create(spec_))),
      outputs_(Ok(Outputs::Create(spec_))),
      fitter_(checkpoints_, cache_, seed, work_),
      campaign_{.spec = spec_,
                .strategy = strategy_,
                .space = space_,
                .outputs = outputs_,
                .data = data_,
                .trial_id = [](Index row) { return std::to_string(row); },
                .fitter = fitter_,
                .work = work_} {
  spec_.set_seed(seed);
  Violations violations;
  ResolveSurrogate(*strategy_.mutable_custom()->mutable_surrogate(), space_, "surrogate", violations);
  if (!violations.empty()) throw std::invalid_argument(violations.ToStatus("").ToString());
}

Study& Study::Run(Index count, const Simulator& simulator) {
  Rng rng(spec_.seed());
  return RunAt(space_.Place(Sobol(count, space_.dimension(), spec_.seed(), data_->x.rows()), rng), simulator);
}

Study& Study::RunAt(const Matrix& settings, const Simulator& simulator) {
  Matrix y(settings.rows(), outputs_.size());
  for (Index i = 0; i < y.rows(); ++i) {
    const RowVector setting = settings.row(i);
    const Values values = simulator(Values(setting.data(), setting.data() + setting.size()));
    for (Index k = 0; k < y.cols(); ++k) y(i, k) = values.at(k);
  }
  campaign_.settings = Stack(campaign_.settings, settings);
  data_->x = space_.Encode(campaign_.settings);
  data_->y = Stack(data_->y, y);
  campaign_.predicted = Matrix::Constant(data_->y.rows(), y.cols(), kAbsent);
  return *this;
}

v1::GetPosteriorResponse Study::Predict(const Matrix& settings) const {
  v1::GetPosteriorRequest request;
  space_.Write(settings, *request.mutable_points());
  return Ok(GetPosterior(campaign_, request));
}

bool AllFinite(const google::protobuf::Message& message) {
  std::string json;
  return google::protobuf::util::MessageToJsonString(message, &json).ok() && json.find("NaN") == std::string::npos &&
         json.find("Infinity") == std::string::npos;
}

}  // namespace sonde::test
