// A whole campaign on a simulated reactor, against a real server on a scratch store.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "base/errors.h"
#include "cli/chart.h"
#include "cli/command.h"
#include "cli/files.h"
#include "cli/functions.h"
#include "cli/json.h"
#include "cli/output.h"
#include "cli/problem.h"
#include "cli/sessions.h"

namespace sonde::cli {
namespace {

constexpr const char* kDemoName = "reactor";  // of the test function, and of the session
constexpr int kDemoBudget = 30;
constexpr double kDemoSnrDecibels = 35;

struct DemoMaps {
  MapPanel truth;
  MapPanel learned;
  MapPanel doubt;
};

absl::StatusOr<DemoMaps> MapReactor(const Client& client, const std::vector<v1::Trial>& trials, int columns, int rows) {
  const TestFunction& reactor = *std::ranges::find(TestFunctions(), kDemoName, &TestFunction::name);
  const TestFunction::Input& heat = reactor.inputs[0];
  const TestFunction::Input& time = reactor.inputs[1];
  MapPanel truth{"The true yield (%)",
                 {heat.name, heat.min, heat.max, heat.log},
                 {time.name, time.min, time.max, time.log},
                 {"", 0, 100},
                 columns};
  v1::GetPosteriorRequest request;
  request.set_session_id(kDemoName);
  v1::Column& across = *request.mutable_points()->add_columns();
  v1::Column& down = *request.mutable_points()->add_columns();
  across.set_name(heat.name);
  down.set_name(time.name);
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      const std::array point = {heat.At((column + 0.5) / columns), time.At(1 - (row + 0.5) / rows)};
      across.add_numbers(point[0]);
      down.add_numbers(point[1]);
      truth.cells.push_back(reactor.value(point));
    }
  }
  SONDE_ASSIGN_OR_RETURN(const v1::GetPosteriorResponse posterior, client.GetPosterior(request));
  const auto& yield = posterior.responses(0);

  MapPanel learned = truth;
  learned.title = fmt::format("Learned from {} experiments", trials.size());
  learned.cells.assign(yield.mean().begin(), yield.mean().end());
  for (const v1::Trial& trial : trials) {
    const auto& point = trial.point().fields();
    learned.marks.push_back({point.at(heat.name).number_value(), point.at(time.name).number_value()});
  }
  MapPanel doubt = learned;
  doubt.title = "Its uncertainty (one standard deviation)";
  doubt.cells.assign(yield.stddev().begin(), yield.stddev().end());
  doubt.colour.max = std::ranges::max(doubt.cells);
  return DemoMaps{truth, learned, doubt};
}

// The nearest of a terminal's 6 x 6 x 6 colours, which more terminals have than true colour.
int TerminalColour(double share) {
  int index = 0;
  for (const int level : ScaleColour(share)) index = 6 * index + (level < 48 ? 0 : std::max(1, (level - 35) / 40));
  return 16 + index;
}

// One line of text shows two rows of a map.
std::string MapLine(const MapPanel& map, int line, bool colour) {
  constexpr std::string_view kShades = " .:-=+*#%@";
  const int lines = static_cast<int>(map.cells.size()) / map.columns / 2;
  std::string text;
  for (int column = 0; column < map.columns; ++column) {
    const double upper = map.colour.Share(map.cells[2 * line * map.columns + column]);
    const double lower = map.colour.Share(map.cells[(2 * line + 1) * map.columns + column]);
    const double both = std::clamp((upper + lower) / 2, 0.0, 0.999);
    const bool marked = std::ranges::any_of(map.marks, [&](const std::array<double, 2>& mark) {
      return std::min<int>(map.x.Share(mark[0]) * map.columns, map.columns - 1) == column &&
             std::min<int>((1 - map.y.Share(mark[1])) * lines, lines - 1) == line;
    });
    if (!colour) {
      text += marked ? 'o' : kShades[static_cast<int>(both * kShades.size())];
    } else if (marked) {
      text += fmt::format("\x1b[38;5;{};48;5;{}mo", both > 0.5 ? 16 : 231, TerminalColour(both));
    } else {
      text += fmt::format("\x1b[38;5;{};48;5;{}m▀", TerminalColour(upper), TerminalColour(lower));
    }
  }
  return colour ? text + "\x1b[0m" : text;
}

std::string SideBySide(const MapPanel& left, const MapPanel& right, bool colour) {
  const int width = left.columns;
  const int lines = static_cast<int>(left.cells.size()) / width / 2;
  std::string text = fmt::format("\n{:8}{:<{}}   {} (o)\n", "", left.title, width, right.title);
  for (int line = 0; line < lines; ++line) {
    const std::string label = line == 0           ? Exact(left.y.max)
                              : line == lines - 1 ? Exact(left.y.min)
                              : line == lines / 2 ? left.y.title
                                                  : "";
    text += fmt::format("{:>7} {}   {}\n", label, MapLine(left, line, colour), MapLine(right, line, colour));
  }
  const std::string axis = fmt::format("{:<4}{:^{}}{:>4}", left.x.min, left.x.title, width - 8, left.x.max);
  MapPanel scale{.colour = left.colour, .columns = 20};
  for (int i = 0; i < 2 * scale.columns; ++i)
    scale.cells.push_back(left.colour.max * (i % scale.columns + 0.5) / scale.columns);
  return text + fmt::format("{0:8}{1}   {1}\n{0:8}0% {2} 100%\n\n", "", axis, MapLine(scale, 0, colour));
}

class Demo : public Command {
  Usage Describe() override {
    return {"demo",
            "Watch a whole campaign on a simulated reactor",
            {{"--svg FILE", &svg_, "Where the picture goes. The default is sonde-demo.svg"},
             {"--seed N", &seed_, "Fixes the noise and the strategy's draws. The default is 0"}},
            "It starts a server of its own, on free ports and a scratch store. In a terminal it then serves the "
            "dashboard until Ctrl-C."};
  }

  absl::Status Run(Context& context) override {
    SONDE_RETURN_IF_ERROR(CheckWritable(svg_));
    std::string scratch = std::filesystem::temp_directory_path() / "sonde-demo-XXXXXX";
    if (mkdtemp(scratch.data()) == nullptr) return absl::ErrnoToStatus(errno, "cannot make " + scratch);
    const absl::Cleanup tidy = [&] { std::filesystem::remove_all(scratch); };
    CatchInterrupts();
    ServerOptions options = EmbeddedOptions(scratch + "/demo.db");
    options.listen = options.http_listen = "127.0.0.1:0";
    SONDE_ASSIGN_OR_RETURN(const std::unique_ptr<Server> server, Server::Start(options));
    const std::string address = fmt::format("127.0.0.1:{}", server->port());
    SONDE_ASSIGN_OR_RETURN(const Client client, Client::Connect(address));
    SONDE_RETURN_IF_ERROR(Campaign(context, client));

    if (context.json() || isatty(STDIN_FILENO) == 0 || isatty(STDOUT_FILENO) == 0) return absl::OkStatus();
    PrintLine(fmt::format("The dashboard is at http://127.0.0.1:{}/#/sessions/{} until Ctrl-C.", server->http_port(),
                          kDemoName));
    PrintLine(fmt::format("Or try: sonde --server {} predict {} celsius=90 minutes=10", address, kDemoName));
    while (!Interrupted()) std::this_thread::sleep_for(std::chrono::milliseconds(100));
    return absl::OkStatus();
  }

  absl::Status Campaign(const Context& context, const Client& client) const {
    const auto say = [&](const std::string& line) { context.json() ? Note(line) : PrintLine(line); };
    say("A simulated reactor turns A into B, which decays. How does B's yield depend on");
    say(fmt::format("temperature and time? sonde chooses {} noisy experiments to find out.", kDemoBudget));
    say("");
    SONDE_ASSIGN_OR_RETURN(const Problem problem, FunctionProblem(kDemoName, kDemoSnrDecibels));
    const Instance instance = problem.instance(seed_.value_or(0));
    std::vector<v1::Trial> trials;
    Learning learning{.seed = seed_.value_or(0),
                      .checkpoints = DefaultCheckpoints(kDemoBudget),
                      .session_id = kDemoName,
                      .keep_session = true};
    learning.on_trial = [&](const v1::Trial& trial) { say(TrialLine(instance.spec, trials.emplace_back(trial))); };
    SONDE_ASSIGN_OR_RETURN(const std::vector<CurvePoint> points, Learn(client, instance, learning));

    Curve curve;
    for (const auto& [experiments, errors] : points)
      curve.points.push_back({experiments, errors[0], errors[0], errors[0]});
    SONDE_ASSIGN_OR_RETURN(const DemoMaps fine, MapReactor(client, trials, 66, 50));
    SONDE_RETURN_IF_ERROR(WriteFile(
        svg_,
        ChartSvg("What sonde learned about a simulated reactor", "Dots are the experiments that it chose",
                 {fine.truth, fine.learned, fine.doubt, CurvePanel{"The map's error, in points of yield", {curve}}})));
    const Spread& first = curve.points.front();
    const Spread& last = curve.points.back();
    if (context.json()) {
      PrintJson(JsonObject({{"experiments", last.experiments}, {"error", last.median}, {"picture", svg_}}));
      return absl::OkStatus();
    }
    SONDE_ASSIGN_OR_RETURN(const DemoMaps coarse, MapReactor(client, trials, 34, 28));
    const bool colour = isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr;
    SONDE_RETURN_IF_ERROR(WriteFile("-", SideBySide(coarse.truth, coarse.learned, colour)));
    say(fmt::format("The map's error fell from {:.1f} points of yield after {} experiments to {:.1f} after {}.",
                    first.median, first.experiments, last.median, last.experiments));
    say("The picture is also in " + std::filesystem::absolute(svg_).string());
    return absl::OkStatus();
  }

  std::string svg_ = "sonde-demo.svg";
  std::optional<std::uint64_t> seed_;
};

}  // namespace

Commands DemoCommands() { return MakeCommands<Demo>(); }

}  // namespace sonde::cli
