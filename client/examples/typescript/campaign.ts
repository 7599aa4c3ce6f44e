// Finds the temperature and solvent that give the best yield. Its arguments are the server's address and a session id.
import { promisify } from "node:util";
import { credentials } from "@grpc/grpc-js";
import { GetBestRequest, type GetBestResponse } from "#stubs/analysis";
import { ExperimentDesignServiceClient } from "#stubs/service";
import { CreateSessionRequest } from "#stubs/session";
import { ReportResultRequest, SuggestNextRequest, type SuggestNextResponse } from "#stubs/trial";

/** Stands in for your instrument. */
function measure(kelvin: number, solvent: string): number {
  return (solvent === "DMF" ? 90 : 70) - ((kelvin - 360) / 10) ** 2;
}

const [address, sessionId] = process.argv.slice(2);
const client = new ExperimentDesignServiceClient(address, credentials.createInsecure());
const createSession = promisify(client.createSession.bind(client));
const suggestNext = promisify<SuggestNextRequest, SuggestNextResponse>(client.suggestNext.bind(client));
const reportResult = promisify(client.reportResult.bind(client));
const getBest = promisify<GetBestRequest, GetBestResponse>(client.getBest.bind(client));

await createSession(
  CreateSessionRequest.create({
    sessionId,
    spec: {
      parameters: [
        { name: "kelvin", continuous: { min: 300, max: 400 } },
        { name: "solvent", categorical: { labels: ["THF", "DMF"] } },
      ],
      responses: [{ name: "yield", goal: { maximize: {} } }],
      budget: "15",
      seed: "1",
    },
  }),
);

// With `resume`, a program that was stopped gets its unfinished trial back.
const next = SuggestNextRequest.create({ sessionId, clientId: "example", resume: true });
for (;;) {
  const { trials } = await suggestNext(next);
  if (trials.length === 0) break;
  const [{ trialId, point }] = trials;
  const values = { yield: measure(Number(point?.kelvin), String(point?.solvent)) };
  await reportResult(ReportResultRequest.create({ sessionId, results: [{ trialId, values }] }));
}

const { predicted } = await getBest(GetBestRequest.create({ sessionId }));
console.log(`Best: ${Number(predicted?.point?.kelvin).toFixed(1)} K in ${predicted?.point?.solvent}`);
client.close();
