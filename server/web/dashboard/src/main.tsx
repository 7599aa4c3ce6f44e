import { render } from "preact";
import { useEffect, useErrorBoundary, useState } from "preact/hooks";
import { Problem } from "./components/states";
import { events, token } from "./data/api";
import { useRoute } from "./data/routes";
import { CreateView } from "./views/create";
import { SessionView } from "./views/session";
import { SessionsView } from "./views/sessions";
import { TokenView } from "./views/token";

function Page() {
  const [page, id, tab] = useRoute();
  const [error, reset] = useErrorBoundary((error) => console.error(error)) as [unknown, () => void];
  useEffect(() => {
    document.title = id ? `${id} · sonde` : "sonde";
  }, [id]);
  if (error) {
    return (
      <>
        <Problem error={error} />
        <button onClick={reset}>Try again</button>
      </>
    );
  }
  if (page === "new") return <CreateView />;
  return page === "sessions" && id ? <SessionView key={id} id={id} tab={tab} /> : <SessionsView />;
}

function App() {
  const [locked, setLocked] = useState(false);
  useEffect(() => events.addEventListener("unauthenticated", () => setLocked(true)), []);
  const signOut = () => {
    token.forget();
    location.reload();
  };
  return (
    <>
      <nav class="top" aria-label="Site">
        <a class="brand" href="#/">
          <img src="icon.svg" alt="" /> sonde
        </a>
        <a href="#/">Sessions</a>
        {token.get() && !locked && (
          <button class="quiet" onClick={signOut}>
            Forget token
          </button>
        )}
      </nav>
      <main class="stack">{locked ? <TokenView done={() => setLocked(false)} /> : <Page />}</main>
    </>
  );
}

render(<App />, document.body);
