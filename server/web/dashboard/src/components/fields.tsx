// Labelled form controls. Numbers are typed as text, so that a scroll wheel cannot change one.
import type { InputHTMLAttributes } from "preact";

interface Props<T> {
  label: string;
  value: T;
  onChange: (value: T) => void;
}

type Attributes = Pick<InputHTMLAttributes, "placeholder" | "required" | "autoFocus">;

export function Text({
  label,
  value,
  onChange,
  size,
  secret,
  ...rest
}: Props<string> & Attributes & { size?: "narrow" | "wide"; secret?: boolean }) {
  return (
    <label class={`field ${size ?? ""}`}>
      <span>{label}</span>
      <input
        type={secret ? "password" : "text"}
        autocomplete="off"
        spellcheck={false}
        value={value}
        onInput={(e) => onChange(e.currentTarget.value)}
        {...rest}
      />
    </label>
  );
}

export function Choice<T>({ label, value, onChange, options }: Props<T> & { options: (readonly [T, string])[] }) {
  return (
    <label class="field">
      <span>{label}</span>
      <select
        aria-label={label}
        value={options.findIndex(([option]) => option === value)}
        onChange={(e) => onChange(options[e.currentTarget.selectedIndex][0])}
      >
        {options.map(([, text], i) => (
          <option key={i} value={i}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

export function Check({ label, value, onChange }: Props<boolean>) {
  return (
    <label class="check">
      <input type="checkbox" checked={value} onChange={(e) => onChange(e.currentTarget.checked)} />
      {label}
    </label>
  );
}

/** Picks a whole number from 0 to `max`, which `text` puts in the user's terms. */
export function Slider({ label, value, onChange, max, text }: Props<number> & { max: number; text: string }) {
  return (
    <label class="field slider">
      <span>
        {label} <output>{text}</output>
      </span>
      <input
        type="range"
        aria-label={label}
        aria-valuetext={text}
        min={0}
        max={max}
        value={value}
        onInput={(e) => onChange(e.currentTarget.valueAsNumber)}
      />
    </label>
  );
}
