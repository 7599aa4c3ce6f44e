// How views keep up with the server.
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { Code, events, hasCode } from "./api";

/** Ends early after a write, so that its effect shows at once. */
function pause(milliseconds: number) {
  return new Promise<void>((resolve) => {
    const end = () => {
      clearTimeout(timer);
      events.removeEventListener("written", end);
      resolve();
    };
    const timer = setTimeout(end, milliseconds);
    events.addEventListener("written", end);
  });
}

/** Repeats `step` while the tab is visible, until the returned function is called. `step` says how long to rest. */
export function repeat(step: (signal: AbortSignal) => Promise<number>) {
  const abort = new AbortController();
  void (async () => {
    await pause(30); // a dragged slider is superseded before it costs a request
    while (!abort.signal.aborted) await pause(document.hidden ? 500 : await step(abort.signal));
  })();
  return () => abort.abort();
}

export interface Query<T> {
  /** The last answer, which stays on screen while the next loads. */
  data?: T;
  error?: unknown;
  /** `data` answers an earlier question. */
  stale: boolean;
}

/**
 * Runs `load` whenever it or `version` changes; without a version, every two seconds. A new `load` cancels the one
 * under way, but a new version waits for it: otherwise a fast campaign would never be drawn.
 */
export function useQuery<T>(load: (signal: AbortSignal) => Promise<T>, version?: string): Query<T> {
  const [answer, setAnswer] = useState<{ load?: unknown; data?: T; error?: unknown }>({});
  const latest = useRef(version);
  latest.current = version;
  useEffect(() => {
    let answered: string | undefined;
    return repeat(async (signal) => {
      const [asked, start] = [latest.current, performance.now()];
      try {
        if (asked === undefined || asked !== answered) {
          const data = await load(signal);
          if (!signal.aborted) setAnswer({ load, data });
        }
      } catch (error) {
        const passing = hasCode(error, Code.UNAVAILABLE) || hasCode(error, Code.RESOURCE_EXHAUSTED);
        const kept = (last: typeof answer) => (passing && last.load === load ? last.data : undefined);
        if (!signal.aborted) setAnswer((last) => ({ load, error, data: kept(last) }));
        if (passing) return 2000;
      }
      answered = asked;
      // Resting as long as the answer took leaves the server time to run the campaign.
      return Math.max(asked === undefined ? 2000 : 150, performance.now() - start);
    });
  }, [load]);
  const stale = answer.load !== load;
  return { data: answer.data, error: stale ? undefined : answer.error, stale };
}

/** Keeps the identity of plain data for as long as its content is the same. */
export function useStable<T>(value: T): T {
  const content = JSON.stringify(value);
  // eslint-disable-next-line react-hooks/exhaustive-deps -- `content` stands for `value`
  return useMemo(() => value, [content]);
}

/** The state of a button's or form's work. */
export function useAction() {
  const [state, setState] = useState<{ busy: boolean; error?: unknown }>({ busy: false });
  const handle = (work: () => Promise<void>) => (event: Event) => {
    event.preventDefault();
    if (state.busy) return;
    setState({ busy: true });
    Promise.resolve()
      .then(work)
      .then(
        () => setState({ busy: false }),
        (error: unknown) => setState({ busy: false, error }),
      );
  };
  return { ...state, handle };
}
