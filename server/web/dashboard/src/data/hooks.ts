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

/**
 * Repeats `step` while the tab is visible, until the returned function is called. It rests at least as long as a step
 * took, so that watching a large campaign leaves the server time to run it.
 */
export function repeat(interval: number, step: (signal: AbortSignal) => Promise<void>) {
  const abort = new AbortController();
  void (async () => {
    await pause(30); // a dragged slider is superseded before it costs a request
    while (!abort.signal.aborted) {
      const start = performance.now();
      if (!document.hidden) await step(abort.signal);
      await pause(Math.max(interval, performance.now() - start));
    }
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
    return repeat(latest.current === undefined ? 2000 : 150, async (signal) => {
      const asked = latest.current;
      if (asked !== undefined && asked === answered) return;
      try {
        const data = await load(signal);
        if (!signal.aborted) setAnswer({ load, data });
        answered = asked;
      } catch (error) {
        if (signal.aborted) return;
        const passing = hasCode(error, Code.UNAVAILABLE);
        setAnswer((last) => ({ load, error, data: passing && last.load === load ? last.data : undefined }));
        if (passing) await pause(1000);
        else answered = asked;
      }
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
