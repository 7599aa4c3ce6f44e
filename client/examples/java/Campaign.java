import com.google.protobuf.Struct;
import io.grpc.ManagedChannel;
import io.grpc.netty.NettyChannelBuilder;
import java.util.List;
import java.util.Locale;
import sonde.v1.CreateSessionRequest;
import sonde.v1.ExperimentDesignServiceGrpc;
import sonde.v1.GetBestRequest;
import sonde.v1.Parameter;
import sonde.v1.ReportResultRequest;
import sonde.v1.Response;
import sonde.v1.Result;
import sonde.v1.SessionSpec;
import sonde.v1.SuggestNextRequest;
import sonde.v1.Trial;

/** Finds the temperature and solvent that give the best yield. */
public final class Campaign {
  private Campaign() {}

  /** Stands in for your instrument. */
  static double measure(double kelvin, String solvent) {
    return (solvent.equals("DMF") ? 90 : 70) - Math.pow((kelvin - 360) / 10, 2);
  }

  static SessionSpec spec() {
    var maximize = Response.Goal.newBuilder().setMaximize(Response.Goal.Direction.newBuilder());
    return SessionSpec.newBuilder()
        .addParameters(Parameter.newBuilder().setName("kelvin")
            .setContinuous(Parameter.Continuous.newBuilder().setMin(300).setMax(400)))
        .addParameters(Parameter.newBuilder().setName("solvent")
            .setCategorical(Parameter.Categorical.newBuilder().addLabels("THF").addLabels("DMF")))
        .addResponses(Response.newBuilder().setName("yield").setGoal(maximize))
        .setBudget(15)
        .setSeed(1)
        .build();
  }

  static double kelvin(Struct point) {
    return point.getFieldsOrThrow("kelvin").getNumberValue();
  }

  static String solvent(Struct point) {
    return point.getFieldsOrThrow("solvent").getStringValue();
  }

  /** Takes the server's address and a session id. */
  public static void main(String[] args) {
    ManagedChannel channel = NettyChannelBuilder.forTarget(args[0]).usePlaintext().build();
    var client = ExperimentDesignServiceGrpc.newBlockingStub(channel);
    String id = args[1];
    client.createSession(
        CreateSessionRequest.newBuilder().setSessionId(id).setSpec(spec()).build());

    // With resume, a program that was stopped gets its unfinished trial back.
    var next = SuggestNextRequest.newBuilder()
        .setSessionId(id).setClientId("example").setResume(true).build();
    while (true) {
      List<Trial> trials = client.suggestNext(next).getTrialsList();
      if (trials.isEmpty()) {
        break;
      }
      Struct point = trials.get(0).getPoint();
      var result = Result.newBuilder()
          .setTrialId(trials.get(0).getTrialId())
          .putValues("yield", measure(kelvin(point), solvent(point)));
      client.reportResult(
          ReportResultRequest.newBuilder().setSessionId(id).addResults(result).build());
    }

    Struct best = client.getBest(GetBestRequest.newBuilder().setSessionId(id).build())
        .getPredicted().getPoint();
    System.out.printf(Locale.ROOT, "Best: %.1f K in %s%n", kelvin(best), solvent(best));
    channel.shutdownNow();
  }
}
