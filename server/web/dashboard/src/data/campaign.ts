// A live copy of one session and its trials.
import { useEffect, useState } from "preact/hooks";
import type { Session } from "#json/session";
import type { Trial } from "#json/trial";
import { call, Code, hasCode } from "./api";
import { repeat } from "./hooks";
import { type Output, outputsOf } from "./outputs";
import { type Space, spaceOf } from "./space";

export interface Campaign {
  session: Session;
  space: Space;
  outputs: Output[];
  /** Oldest first. */
  trials: Trial[];
  /** More pages of trials are on their way. */
  loading: boolean;
}

const PAGE_SIZE = 5000;

/** Fetches every trial once, and from then on only those that changed. */
class Mirror {
  private trials = new Map<string, Trial>();
  private version?: string;
  private campaign?: Campaign;

  constructor(private readonly id: string) {}

  async update(signal: AbortSignal, publish: (campaign: Campaign) => void) {
    const session = await call("GetSession", { session_id: this.id }, signal);
    if (this.startedOver(session)) {
      this.trials.clear();
      this.version = undefined;
      publish(this.snapshot(session, true));
    } else if (this.campaign && session.version === this.campaign.session.version && !this.campaign.loading) {
      publish(this.campaign);
      return;
    }
    const request = { session_id: this.id, since_version: this.version, page_size: PAGE_SIZE, page_token: "" };
    let version;
    do {
      const page = await call("ListTrials", request, signal);
      version ??= page.version;
      for (const trial of page.trials) this.trials.set(trial.trial_id, trial);
      request.page_token = page.next_page_token;
      publish(this.snapshot(session, request.page_token !== ""));
    } while (request.page_token);
    this.version = version;
  }

  /** True at first, and when the session was recreated or its store restored. */
  private startedOver(session: Session) {
    const last = this.campaign?.session;
    return !last || last.create_time !== session.create_time || BigInt(session.version) < BigInt(last.version);
  }

  private snapshot(session: Session, loading: boolean) {
    const trials = [...this.trials.values()];
    const { parameters = [], constraints = [], responses = [] } = session.spec ?? {};
    // Views reload when these change identity.
    const keep = <T>(old: T | undefined, fresh: T) =>
      old && JSON.stringify(old) === JSON.stringify(fresh) ? old : fresh;
    const space = keep(this.campaign?.space, spaceOf(parameters, constraints, trials));
    const outputs = keep(this.campaign?.outputs, outputsOf(responses));
    return (this.campaign = { session, space, outputs, trials, loading });
  }
}

export function useCampaign(id: string) {
  const [campaign, setCampaign] = useState<Campaign>();
  const [error, setError] = useState<unknown>(undefined);
  useEffect(() => {
    const mirror = new Mirror(id);
    return repeat(async (signal) => {
      try {
        await mirror.update(signal, setCampaign);
        setError(undefined);
      } catch (error) {
        if (hasCode(error, Code.NOT_FOUND)) setCampaign(undefined);
        setError(error);
      }
      return 1000;
    });
  }, [id]);
  return { campaign, error };
}

export const trialCount = ({ counts: c }: Session) =>
  c ? +c.pending + +c.completed + +c.infeasible + +c.failed + +c.abandoned + +c.expired : 0;
