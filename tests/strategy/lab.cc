#include "strategy/lab.h"

namespace sonde::test {

v1::SessionSpec Cube(int dimension, const std::string& fields) {
  v1::SessionSpec spec = Alike(dimension, R"("continuous": {"min": 0, "max": 1})");
  spec.set_seed(1);
  spec.MergeFrom(v1::SessionSpec(Json("{$0}", fields)));
  if (spec.responses().empty()) spec.add_responses()->set_name("y");
  return spec;
}

Matrix Column(const std::vector<double>& values) { return Eigen::Map<const Vector>(values.data(), std::ssize(values)); }

std::vector<double> Listed(const Matrix& values) { return {values.data(), values.data() + values.size()}; }

double Closest(const Matrix& points) {
  double least = kInfinity;
  for (Index i = 0; i < points.rows(); ++i) {
    for (Index j = 0; j < i; ++j) least = std::min(least, (points.row(i) - points.row(j)).norm());
  }
  return least;
}

Lab::Lab(v1::SessionSpec spec, ThreadPool* pool)
    : spec_(std::move(spec)),
      space_(Ok(Space::Create(spec_))),
      outputs_(Ok(Outputs::Create(spec_))),
      strategy_(Ok(ResolveStrategy(spec_, space_, outputs_, warnings_))),
      work_(pool, nullptr),
      fitter_(checkpoints_, cache_, spec_.seed(), work_),
      campaign_{.spec = spec_,
                .strategy = strategy_,
                .space = space_,
                .outputs = outputs_,
                .data = std::make_shared<Data>(),
                .pending = Matrix(0, space_.dimension()),
                .fitter = fitter_,
                .work = work_} {}

Lab& Lab::Import(const Matrix& settings, const Matrix& values) {
  campaign_.settings = Stack(campaign_.settings, settings);
  campaign_.data = std::make_shared<Data>(Data{space_.Encode(campaign_.settings), Stack(campaign_.data->y, values)});
  campaign_.predicted = Matrix::Constant(campaign_.settings.rows(), values.cols(), kAbsent);
  campaign_.steps.resize(campaign_.settings.rows(), -1);
  ++campaign_.version;
  return *this;
}

Matrix Lab::Suggest(int count, const std::string& fields) {
  v1::SuggestNextRequest request = Json("{$0}", fields);
  request.set_count(count);
  batch_ = Ok(sonde::Suggest(campaign_, request, count));
  Matrix settings(std::ssize(batch_), space_.dimension());
  bool scored = false;
  for (Index i = 0; i < settings.rows(); ++i) {
    settings.row(i) = batch_[i].setting;
    campaign_.opening_issued += batch_[i].explanation.source() == v1::Explanation::OPENING ? 1 : 0;
    scored |= batch_[i].explanation.source() == v1::Explanation::STRATEGY;
  }
  campaign_.step += scored ? 1 : 0;
  campaign_.pending = Stack(campaign_.pending, settings);
  ++campaign_.version;
  return settings;
}

void Lab::Measure(const std::function<RowVector(const RowVector&)>& experiment) {
  Matrix values(campaign_.pending.rows(), outputs_.size());
  for (Index i = 0; i < values.rows(); ++i) values.row(i) = experiment(campaign_.pending.row(i));
  Import(campaign_.pending, values);
  campaign_.pending.resize(0, space_.dimension());
}

const Step& Lab::StepWith(std::shared_ptr<const Posterior> posterior) {
  posterior_ = posterior ? std::move(posterior) : campaign_.Fit();
  feasibility_ = std::make_unique<Feasibility>(campaign_);
  step_ = std::make_unique<Step>(Step{campaign_, *posterior_, *feasibility_, campaign_.pending});
  return *step_;
}

Vector Lab::Values(const std::string& score, const Matrix& candidates, std::shared_ptr<const Posterior> posterior) {
  const v1::Score options = score.starts_with("{") ? Json(score) : Json(R"({"$0": {}})", score);
  const std::unique_ptr<Score> made = MakeScore(options, StepWith(std::move(posterior)));
  made->Start(candidates);
  return made->Values();
}

}  // namespace sonde::test
