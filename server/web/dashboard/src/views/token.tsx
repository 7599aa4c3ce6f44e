import { useState } from "preact/hooks";
import { Text } from "../components/fields";
import { Card, Problem } from "../components/states";
import { call, token } from "../data/api";
import { useAction } from "../data/hooks";

export function TokenView({ done }: { done: () => void }) {
  const [text, setText] = useState("");
  const { handle, busy, error } = useAction();
  const submit = handle(async () => {
    token.set(text.trim());
    await call("ListSessions", { page_size: 1 });
    done();
  });
  return (
    <form class="alone" onSubmit={submit}>
      <Card title="This server needs a token" note="Whoever runs the server has one. It is kept until this tab closes.">
        <div class="row">
          <Text label="Token" size="wide" secret required autoFocus value={text} onChange={setText} />
          <button class="primary" disabled={busy}>
            Continue
          </button>
        </div>
        <Problem error={error} />
      </Card>
    </form>
  );
}
