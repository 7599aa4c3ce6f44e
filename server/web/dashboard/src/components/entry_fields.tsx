// The fields in which a result is typed or corrected.
import { useState } from "preact/hooks";
import type { Trial } from "#json/trial";
import type { Campaign } from "../data/campaign";
import { changesOf, type Entry, entryOf, MISSING } from "../data/entry";
import { titleOf } from "../data/text";
import { Choice, Text } from "./fields";

/** The form for `trial`, or for a result that was never suggested. */
export function useEntry({ space: { inputs }, session }: Campaign, trial?: Trial) {
  const responses = session.spec?.responses ?? [];
  // Only edits are state, so what another client reports meanwhile shows up, and is not sent back.
  const [edits, setEdits] = useState<Record<string, string | undefined>>({});
  const stored = entryOf(inputs, responses, trial);
  const edited = (part: keyof Entry) => stored[part].map((text, i) => edits[`${part}${i}`] ?? text);
  const entry = { settings: edited("settings"), values: edited("values"), stddevs: edited("stddevs") };
  const bind = (part: keyof Entry, i: number) => ({
    value: entry[part][i],
    onChange: (text: string) => setEdits((last) => ({ ...last, [`${part}${i}`]: text })),
  });

  const settings = inputs.map((input, i) =>
    input.labels ? (
      <Choice key={i} label={titleOf(input)} options={input.labels.map((l) => [l, l])} {...bind("settings", i)} />
    ) : (
      <Text key={i} label={titleOf(input)} required {...bind("settings", i)} />
    ),
  );
  const values = responses.map((response, i) => (
    <Text
      key={i}
      label={titleOf(response)}
      size={response.axis && "wide"}
      placeholder={response.axis ? `${response.axis.values.length} values; ${MISSING} for a gap` : ""}
      {...bind("values", i)}
    />
  ));
  const stddevs = responses.map(({ name }, i) => (
    <Text key={i} label={`Error bar of ${name}`} placeholder="fitted" {...bind("stddevs", i)} />
  ));
  return {
    fields: { settings, values, stddevs },
    touched: JSON.stringify(entry) !== JSON.stringify(stored),
    changes: () => changesOf(inputs, responses, entry, trial),
    clear: () => setEdits({}),
  };
}
