import { useState } from "preact/hooks";
import type { Session } from "#json/session";
import { Text } from "../components/fields";
import { Answer, Empty, Problem } from "../components/states";
import { call } from "../data/api";
import { useQuery } from "../data/hooks";
import { link } from "../data/routes";
import { aimOf } from "../data/outputs";
import { count, dateTime } from "../data/text";

const MOST_ROWS = 200;

/** All sessions, the most recently changed first. */
async function loadSessions(signal: AbortSignal) {
  const sessions: Session[] = [];
  let page_token = "";
  do {
    const page = await call("ListSessions", { page_size: 1000, page_token }, signal);
    sessions.push(...page.sessions);
    page_token = page.next_page_token;
  } while (page_token);
  const changed = (session: Session) => Date.parse(session.update_time ?? "");
  return sessions.sort((a, b) => changed(b) - changed(a));
}

function SessionRow({ session: { session_id, spec, counts, update_time } }: { session: Session }) {
  return (
    <tr>
      <td>
        <a class="result" href={link(session_id)}>
          {session_id}
        </a>
      </td>
      <td class="prose">{aimOf(spec?.responses ?? [])}</td>
      <td class="number">{spec?.parameters.length}</td>
      <td class="number">{count(counts?.completed ?? 0)}</td>
      <td class="number">{count(counts?.pending ?? 0)}</td>
      <td class="number">{spec?.budget ? count(spec.budget) : "none"}</td>
      <td class="note">{dateTime(update_time)}</td>
    </tr>
  );
}

function SessionTable({ sessions }: { sessions: Session[] }) {
  if (!sessions.length) return <Empty title="No session has such a name" />;
  return (
    <div class="card scroll">
      <table>
        <thead>
          <tr>
            <th>Session</th>
            <th>Aim</th>
            {["Inputs", "Results", "Pending", "Budget"].map((title) => (
              <th key={title} class="number">
                {title}
              </th>
            ))}
            <th>Last change</th>
          </tr>
        </thead>
        <tbody>
          {sessions.slice(0, MOST_ROWS).map((session) => (
            <SessionRow key={session.session_id} session={session} />
          ))}
        </tbody>
      </table>
      {sessions.length > MOST_ROWS && <p class="note">Search to see the other {count(sessions.length - MOST_ROWS)}.</p>}
    </div>
  );
}

export function SessionsView() {
  const query = useQuery(loadSessions);
  const [search, setSearch] = useState("");
  const matches = (session: Session) => session.session_id.toLowerCase().includes(search.trim().toLowerCase());
  return (
    <>
      <header class="row heading">
        <h1>Sessions</h1>
        {(query.data?.length ?? 0) > 10 && <Text label="Search" value={search} onChange={setSearch} />}
        <a class="button primary" href="#/new">
          New session
        </a>
      </header>
      {query.data && <Problem error={query.error} />}
      <Answer query={query} what="sessions">
        {(sessions) =>
          sessions.length ? (
            <SessionTable sessions={sessions.filter(matches)} />
          ) : (
            <Empty title="No sessions yet">
              <p>
                A session is one campaign: the inputs that you can set, what you measure, and every result. Create one
                here, or from a program, and it appears in this list.
              </p>
            </Empty>
          )
        }
      </Answer>
    </>
  );
}
