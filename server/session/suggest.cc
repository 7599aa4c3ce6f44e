#include "session/suggest.h"

#include <fmt/core.h>

#include <set>

#include "absl/container/flat_hash_set.h"
#include "base/limits.h"
#include "session/campaign.h"
#include "strategy/strategy.h"

namespace sonde {
namespace {

using Response = v1::SuggestNextResponse;

constexpr std::int64_t kLongestLeaseSeconds = 10LL * 366 * 24 * 3600;
// A choice that did not know of another replica's suggestions is made again, but only so often, or a large batch
// would never get past a stream of single ones.
constexpr int kFreshStarts = 2;

absl::Status CheckSuggestRequest(const v1::SuggestNextRequest& request) {
  SONDE_RETURN_IF_ERROR(CheckBytes("client_id", request.client_id(), limits::kNameBytes));
  if (request.count() > limits::kSuggestionsPerCall) {
    return LimitExceeded("count",
                         fmt::format("is {}, and the most is {}", request.count(), limits::kSuggestionsPerCall));
  }
  Violations violations;
  if (request.has_count() && request.count() == 0) violations.Add("count", "is 0, and must be at least 1");
  if (request.resume() && request.client_id().empty()) {
    violations.Add("client_id", "is empty, but `resume` needs it to know whose trials to return");
  }
  const double lease = static_cast<double>(request.lease().seconds()) + request.lease().nanos() * 1e-9;
  if (request.has_lease() && (lease <= 0 || lease > kLongestLeaseSeconds)) {
    violations.Add("lease", fmt::format("is {} s, and must be above 0 and at most ten years", lease));
  }
  return violations.ToStatus("INVALID_REQUEST");
}

// How many more trials the budget allows.
Index RoomOf(const Ledger& ledger) {
  const v1::SessionSpec& spec = ledger.definition().spec;
  constexpr std::uint64_t kPlenty = 2 * limits::kTrialsPerSession;
  const auto budget = static_cast<Index>(spec.has_budget() ? std::min(spec.budget(), kPlenty) : kPlenty);
  return std::max<Index>(0, budget - ledger.spent());
}

bool IsAskedRepeat(const Suggestion& suggestion) {
  const v1::Explanation::Source source = suggestion.explanation.source();
  return source == v1::Explanation::REPLICATE || source == v1::Explanation::CONTROL;
}

bool IsLikelyToFail(const Suggestion& suggestion) {
  return suggestion.explanation.has_feasible_probability() && suggestion.explanation.feasible_probability() < 0.2;
}

// One call, over as many attempts as other writers force on it.
class Suggester {
 public:
  Suggester(const v1::SuggestNextRequest& request, const Work& work)
      : request_(request), work_(work), count_(request.has_count() ? request.count() : 1) {}

  // The slow part. It keeps what an earlier attempt left, and chooses the rest.
  absl::Status Choose(std::shared_ptr<const Snapshot> snapshot) {
    if (snapshot_ && !Reconcile(*snapshot)) ++attempts_;
    snapshot_ = std::move(snapshot);
    const Ledger& ledger = snapshot_->ledger;
    FindResumed(ledger);
    const Index wanted = std::min(count_ - std::ssize(resumed_), RoomOf(ledger));
    if (std::ssize(chosen_) >= wanted) {
      chosen_.resize(wanted);
      return absl::OkStatus();
    }
    SONDE_RETURN_IF_ERROR(CheckCapacity(ledger.size() + wanted, ledger.definition()));
    Fitter fitter(ledger.checkpoints(), snapshot_->memo->models, ledger.definition().spec.seed(), work_);
    Campaign campaign = CampaignOf(ledger, fitter, work_);
    SONDE_ASSIGN_OR_RETURN(std::vector<Suggestion> more,
                           chosen_.empty() ? Suggest(campaign, request_, wanted) : TopUp(campaign, wanted));
    std::ranges::move(more, std::back_inserter(chosen_));
    checkpoints_ = fitter.changed();
    return absl::OkStatus();
  }

  // The quick part. ABORTED if Choose must run again.
  absl::Status Commit(const Snapshot& current, Draft& draft) {
    const Ledger& ledger = current.ledger;
    const bool still_pending = std::ranges::all_of(resumed_, [&](TrialIndex index) {
      return index < ledger.size() && ledger[index].outcome.state() == v1::Trial::PENDING;
    });
    if (!still_pending || IsOutdated(current) || !Taken(ledger).empty()) return absl::AbortedError("overtaken");
    const bool cut = std::ssize(chosen_) > RoomOf(ledger);
    const Index count = cut ? RoomOf(ledger) : std::ssize(chosen_);
    SONDE_RETURN_IF_ERROR(CheckCapacity(ledger.size() + count, ledger.definition()));

    for (const TrialIndex index : resumed_) {
      draft.Set(index, Leased(draft.outcome(index), draft));
      draft.reply().add_trials(index);
    }
    draft.reply().set_resumed(resumed_.size());
    for (Index i = 0; i < count; ++i) draft.reply().add_trials(Add(chosen_[i], draft));
    WarnAboutControls(ledger.definition().space, count, draft.reply());
    if (!request_.fixed().fields().empty() && count > 0 && std::ranges::all_of(chosen_, IsLikelyToFail)) {
      draft.reply().add_warnings("runs at these fixed values are likely to be infeasible");
    }
    if (count > 0 && ledger.tally().last_suggestion <= snapshot_->head.version) {
      draft.record().mutable_checkpoints()->insert(checkpoints_.begin(), checkpoints_.end());
    }
    if (draft.reply().trials_size() < count_) Explain(cut ? ledger : snapshot_->ledger, count, draft.reply());
    return absl::OkStatus();
  }

 private:
  void FindResumed(const Ledger& ledger) {
    resumed_.clear();
    for (TrialIndex i = 0; request_.resume() && i < ledger.size() && std::ssize(resumed_) < count_; ++i) {
      if (ledger[i].outcome.state() != v1::Trial::PENDING || ledger.IsStranded(i)) continue;
      if (ledger[i].origin->client_id() == request_.client_id()) resumed_.push_back(i);
    }
  }

  // Whether nothing of the choice should be kept. New results alone never make it so.
  bool IsOutdated(const Snapshot& current) const {
    return current.memo != snapshot_->memo || !current.ledger.SharesDefinition(snapshot_->ledger) ||
           (attempts_ < kFreshStarts && current.ledger.tally().last_suggestion > snapshot_->head.version);
  }

  // The chosen settings, by hash, that some trial has taken since they were chosen.
  absl::flat_hash_set<std::size_t> Taken(const Ledger& ledger) const {
    absl::flat_hash_set<std::size_t> ours;
    for (const Suggestion& suggestion : chosen_) {
      if (!IsAskedRepeat(suggestion)) ours.insert(HashOfSetting(suggestion.setting));
    }
    absl::flat_hash_set<std::size_t> taken;
    for (TrialIndex i = 0; (i = ledger.NextChanged(i, snapshot_->head.version)) < ledger.size(); ++i) {
      const std::size_t hash = HashOfSetting(ledger[i].setting());
      if (IsSpent(ledger[i].outcome.state()) && ours.contains(hash)) taken.insert(hash);
    }
    return taken;
  }

  // Drops what `current` has made void. False if that is everything.
  bool Reconcile(const Snapshot& current) {
    if (IsOutdated(current)) {
      chosen_.clear();
      return false;
    }
    const absl::flat_hash_set<std::size_t> taken = Taken(current.ledger);
    std::erase_if(chosen_, [&](const Suggestion& suggestion) {
      return !IsAskedRepeat(suggestion) && taken.contains(HashOfSetting(suggestion.setting));
    });
    return true;
  }

  // Fills the gaps in a batch, whose controls, replicates and shared values stand.
  absl::StatusOr<std::vector<Suggestion>> TopUp(Campaign& campaign, Index wanted) const {
    v1::SuggestNextRequest rest;
    *rest.mutable_fixed() = request_.fixed();
    *rest.mutable_shared() = request_.shared();
    Matrix kept(std::ssize(chosen_), campaign.space.dimension());
    for (Index i = 0; i < kept.rows(); ++i) {
      kept.row(i) = chosen_[i].setting;
      if (rest.shared().empty() || chosen_[i].explanation.source() == v1::Explanation::CONTROL) continue;
      google::protobuf::Struct point;
      campaign.space.Write(chosen_[i].setting, point);
      for (const std::string& name : rest.shared())
        (*rest.mutable_fixed()->mutable_fields())[name] = point.fields().at(name);
      rest.clear_shared();
    }
    campaign.pending = Stack(campaign.pending, kept);
    rest.set_count(wanted - kept.rows());
    return Suggest(campaign, rest, rest.count());
  }

  stored::Outcome Leased(stored::Outcome outcome, Draft& draft) const {
    if (request_.has_lease()) {
      outcome.set_expire_time(draft.record().time() + request_.lease().seconds() * 1'000'000 +
                              request_.lease().nanos() / 1000);
    }
    return outcome;
  }

  TrialIndex Add(const Suggestion& suggestion, Draft& draft) const {
    stored::Origin origin;
    origin.mutable_setting()->Add(suggestion.setting.begin(), suggestion.setting.end());
    *origin.mutable_explanation() = suggestion.explanation;
    origin.set_client_id(request_.client_id());
    stored::Outcome outcome;
    outcome.set_state(v1::Trial::PENDING);
    return draft.Add(std::move(origin), Leased(std::move(outcome), draft));
  }

  void WarnAboutControls(const Space& space, Index count, stored::Reply& reply) const {
    if (request_.controls().empty()) return;
    Violations none;
    const absl::StatusOr<Space> part = space.Fix(space.Read(request_.fixed(), true, "fixed", none));
    std::set<std::string> objections;
    for (Index i = 0; i < count && part.ok(); ++i) {
      if (chosen_[i].explanation.source() == v1::Explanation::CONTROL)
        objections.insert(part->Objection(chosen_[i].setting));
    }
    objections.erase("");
    for (const std::string& objection : objections)
      reply.add_warnings("a control is taken as given, though " + objection);
  }

  // `ledger` is the one that allowed only `count` new trials.
  void Explain(const Ledger& ledger, Index count, stored::Reply& reply) const {
    const std::uint64_t budget = ledger.definition().spec.budget();
    const std::uint64_t pending = ledger.progress().counts().pending();
    const std::uint64_t others = pending - resumed_.size();
    const bool by_budget = count == RoomOf(ledger);
    // Sharing narrows the space only once there is a setting to share with.
    if (!by_budget && (!request_.fixed().fields().empty() || (!request_.shared().empty() && count > 0))) {
      reply.set_shortfall(Response::SPACE_EXHAUSTED);
      reply.set_shortfall_message(
          "no more untried settings have the fixed and shared values; ask for replicates, or fix and share fewer "
          "parameters");
    } else if (others > 0 && (!by_budget || ledger.spent() - others < budget)) {
      reply.set_shortfall(Response::REST_PENDING);
      reply.set_shortfall_message(fmt::format("the rest of the {} is held by {} pending trial{}; report or abandon {}",
                                              by_budget ? "budget" : "space", others, others == 1 ? "" : "s",
                                              others == 1 ? "it" : "them"));
    } else if (by_budget) {
      reply.set_shortfall(Response::BUDGET_SPENT);
      reply.set_shortfall_message(fmt::format("the budget of {} trials is spent; UpdateSession can raise it", budget));
    } else {
      reply.set_shortfall(Response::SPACE_EXHAUSTED);
      reply.set_shortfall_message("every setting has been tried; ask for replicates, or widen the space");
    }
  }

  const v1::SuggestNextRequest& request_;
  const Work& work_;
  const Index count_;
  int attempts_ = 0;
  std::shared_ptr<const Snapshot> snapshot_;  // that the choice has been checked against
  std::vector<TrialIndex> resumed_;
  std::vector<Suggestion> chosen_;
  Checkpoints checkpoints_;
};

Response ResponseOf(Receipt receipt) {
  Response response;
  *response.mutable_trials() = std::move(receipt.trials);
  response.set_shortfall(receipt.reply.shortfall());
  response.set_shortfall_message(receipt.reply.shortfall_message());
  *response.mutable_warnings() = receipt.reply.warnings();
  return response;
}

}  // namespace

absl::StatusOr<Response> SuggestNext(Journal& journal, const v1::SuggestNextRequest& request, const Call& call) {
  SONDE_RETURN_IF_ERROR(CheckSuggestRequest(request));
  SONDE_ASSIGN_OR_RETURN(const RequestKey key, RequestKey::Of(request.request_id(), request));
  const auto turn = journal.suggesting().Take(call.work);
  Suggester suggester(request, call.work);
  while (true) {
    SONDE_ASSIGN_OR_RETURN(std::shared_ptr<const Snapshot> snapshot, journal.Current(call.work));
    SONDE_ASSIGN_OR_RETURN(std::optional<Receipt> first_reply, journal.Recall(key, *snapshot));
    if (first_reply) return ResponseOf(*std::move(first_reply));
    SONDE_RETURN_IF_ERROR(suggester.Choose(std::move(snapshot)));
    call.work.Check();  // trials that nobody hears of would hold budget
    absl::StatusOr<Receipt> receipt = journal.Write(
        key, call, [&](const Snapshot& current, Draft& draft) { return suggester.Commit(current, draft); });
    if (absl::IsAborted(receipt.status())) continue;
    SONDE_RETURN_IF_ERROR(receipt.status());
    return ResponseOf(*std::move(receipt));
  }
}

}  // namespace sonde
