// Pages are named in the URL's fragment, so the server needs no routes and links can be shared.
import { useEffect, useState } from "preact/hooks";

export const TABS = { model: "Model", diagnostics: "Diagnostics", trials: "Trials", run: "Run by hand" };

export const link = (sessionId: string, tab: keyof typeof TABS = "model") => `#/sessions/${sessionId}/${tab}`;

/** The fragment's parts. Session ids need no escaping. */
export function useRoute(): (string | undefined)[] {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = () => setHash(location.hash);
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return hash.split("/").slice(1);
}
