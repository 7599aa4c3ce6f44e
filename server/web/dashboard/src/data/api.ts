// The server's JSON API. Types come from the protos; nothing of them is left in the bundle.
import type { ExperimentDesignService as Service } from "#json/service";

export type Draft<T> = T extends (infer E)[] ? Draft<E>[] : T extends object ? { [K in keyof T]?: Draft<T[K]> } : T;
export type Method = keyof Service;
export type Request<M extends Method> = Draft<Parameters<Service[M]>[0]>;
export type Reply<M extends Method> = { [K in Method]: Awaited<ReturnType<Service[K]>> }[M];

/** A `google.rpc.Code`. */
export const Code = {
  NOT_FOUND: 5,
  RESOURCE_EXHAUSTED: 8,
  FAILED_PRECONDITION: 9,
  UNAVAILABLE: 14,
  UNAUTHENTICATED: 16,
} as const;

export class ApiError extends Error {
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}

export const hasCode = (error: unknown, code: number) => error instanceof ApiError && error.code === code;

/** Fires "written" after each write, and "unauthenticated" when the server wants a token. */
export const events = new EventTarget();

/** The token lasts as long as the tab. */
export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value: string) => sessionStorage.setItem("token", value),
  forget: () => sessionStorage.removeItem("token"),
};

const parse = (body: ArrayBuffer): unknown => JSON.parse(new TextDecoder().decode(body));

async function send(path: string, init: RequestInit): Promise<ArrayBuffer> {
  const headers = new Headers(init.headers);
  if (token.get()) headers.set("Authorization", `Bearer ${token.get()}`);
  let response, body;
  try {
    response = await fetch(`v1/${path}`, { ...init, headers });
    body = await response.arrayBuffer();
  } catch {
    throw new ApiError(Code.UNAVAILABLE, "The server cannot be reached.");
  }
  if (response.ok) return body;
  // Only a proxy in front of the server answers with anything else.
  if (!response.headers.get("Content-Type")?.startsWith("application/json")) {
    throw new ApiError(Code.UNAVAILABLE, `The server cannot be reached (HTTP ${response.status}).`);
  }
  const status = parse(body) as { code: number; message: string };
  if (status.code === Code.UNAUTHENTICATED) events.dispatchEvent(new Event("unauthenticated"));
  throw new ApiError(status.code, status.message);
}

export async function call<M extends Method>(method: M, request: Request<M>, signal?: AbortSignal) {
  const headers = { "Content-Type": "application/json" };
  const body = await send(method, { method: "POST", headers, body: JSON.stringify(request), signal });
  return parse(body) as Reply<M>;
}

const unansweredIds = new Map<string, string>();

/** Like `call`. A write that got no answer keeps its request id, so pressing the button again cannot apply it twice. */
export async function write<M extends Method>(method: M, request: Request<M>) {
  const content = JSON.stringify([method, request]);
  const id = unansweredIds.get(content) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  unansweredIds.set(content, id);
  const reply = await call(method, { ...request, request_id: id });
  unansweredIds.delete(content);
  events.dispatchEvent(new Event("written"));
  return reply;
}

/** A plain link could not carry the token. */
export async function downloadCsv(sessionId: string) {
  const body = await send(`sessions/${encodeURIComponent(sessionId)}/trials.csv`, {});
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([body], { type: "text/csv" }));
  link.download = `${sessionId}.csv`;
  link.click();
  URL.revokeObjectURL(link.href);
}
