import type { OAuthAuthorizationServer, OAuthHelpers } from "@cloudflare/workers-oauth-provider";
import type { Runtime } from "../../../tools/kit/runtime.ts";
import { SCOPES } from "../../../tools/kit/tool.ts";
import { RateLimit } from "../limits.ts";
import type { Site } from "../site.ts";
import { digest, type OwnerToken } from "../token.ts";
import type { Document } from "./documents.ts";
import { guarded, type Library } from "./library.ts";
import type { OAuthRecords } from "./records.ts";
import { seal } from "./sealed.ts";

const DAY_SECONDS = 86_400;
/** A replaced refresh token still works for this long, since clients retry and refresh in parallel. */
const GRACE_MS = 60_000;
const DOCUMENT_CACHE_MS = 5 * 60_000;
const MAX_CACHED_DOCUMENTS = 64;
/** An error of our own that stops the library after it has checked a repeated refresh, and never reaches a client. */
const REPEATED = "refresh_repeated";

export interface ProviderParts {
  runtime: Runtime;
  records: OAuthRecords;
  token: OwnerToken;
  site: Site;
  /** For the work that a stranger can cause. */
  limit: RateLimit;
}

/** A document was not fetched, because strangers have used up the budget and the request did not prove the owner. */
export class OverBudget extends Error {}

function oauthError(error: string, description: string, status = 400): Response {
  const headers = { "cache-control": "no-store" };
  return Response.json({ error, error_description: description }, { status, headers });
}

/** The library's authorization server, with what it leaves to its host: locking, a grace period and safe fetching. */
export class Provider {
  readonly api: OAuthHelpers;
  readonly #server: OAuthAuthorizationServer<object>;
  readonly #env: object;
  /** The end of each grant's queue. The library reads and then writes, so alone it would redeem a code twice. */
  readonly #queues = new Map<string, Promise<unknown>>();
  /** Answers to refreshes within their grace, by the token's digest. They are never stored. */
  readonly #refreshed = new Map<string, string>();
  readonly #repeating = new Set<string>();
  readonly #documents = new Map<string, Document & { until: number }>();
  /** For all senders together, who could otherwise push a registration out before the owner has consented to it. */
  readonly #stored = new RateLimit();

  constructor(readonly library: Library, private readonly parts: ProviderParts) {
    const { runtime, records, token, site } = parts;
    this.#env = { OAUTH_KV: asynchronous(records) };
    this.#server = new library.OAuthAuthorizationServer({
      issuer: site.issuer,
      resources: site.resources,
      defaultResource: site.resources[0],
      authorizeEndpoint: "/authorize",
      tokenEndpoint: "/token",
      clientRegistrationEndpoint: "/register",
      scopesSupported: [...SCOPES],
      clientIdMetadataDocumentEnabled: true,
      clientIdMetadataDocumentFallback: { eligible: (id) => records.consents().some(({ client }) => client === id) },
      clientRegistrationTTL: 365 * DAY_SECONDS,
      refreshTokenIdleTTL: 30 * DAY_SECONDS,
      tokenExchangeCallback: ({ userId, grantId }) => {
        if (!records.consentOf(userId, token.digest())) {
          throw new library.OAuthError("invalid_grant", { description: "The owner has revoked this client" });
        }
        if (this.#repeating.has(`${userId}:${grantId}`)) throw new library.OAuthError(REPEATED, { description: "" });
      },
      onError: ({ code, description }) => {
        if (code !== REPEATED) runtime.log("oauth", `${code}: ${JSON.stringify(description.slice(0, 300))}`);
      },
    });
    this.api = this.#server.getOAuthApi(this.#env);
  }

  /** Runs library calls for a request, which pays for any document that they fetch unless it is the owner's. */
  async onBehalfOf<T>(request: Request, work: () => Promise<T>, isOwner = false): Promise<T> {
    let refused = false;
    const pay = (): void => {
      if ((refused = !isOwner && !this.parts.limit.allows(request))) throw new OverBudget();
    };
    try {
      return await guarded((url) => this.#fetchDocument(url, pay), work);
    } catch (thrown) {
      throw refused ? new OverBudget() : thrown;
    }
  }

  /** Never refuses for the rate. Past it, a registration is sealed into its client id and nothing is stored. */
  async register(body: Uint8Array<ArrayBuffer>): Promise<Response> {
    const { records, site } = this.parts;
    const request = new Request(`${site.issuer}/register`, { method: "POST", body });
    if (this.#stored.allows()) {
      return this.#server.fetch(request, this.#env, {}).finally(() => records.trimRegistrations());
    }
    let registration = "";
    const OAUTH_KV = { put: (_key: string, value: string) => Promise.resolve(registration = value) };
    const response = await this.#server.fetch(request, { OAUTH_KV }, {});
    if (!response.ok) return response;
    return Response.json({ ...await response.json(), client_id: seal(records.sealKey(), registration) }, response);
  }

  /** Has the library answer `request` as if it had come to `path` of the issuer, whatever Host it carried. */
  forward(request: Request, path: string, body?: URLSearchParams): Promise<Response> {
    const authorization = request.headers.get("authorization");
    const headers = authorization ? { authorization } : undefined;
    const pinned = new Request(this.parts.site.issuer + path, { method: body ? "POST" : "GET", headers, body });
    return this.onBehalfOf(request, () => this.#server.fetch(pinned, this.#env, {}));
  }

  /** The token endpoint, which also revokes. Requests for one grant take turns, so a stranger delays nobody. */
  exchange(request: Request, form: URLSearchParams): Promise<Response> {
    const refreshing = form.get("grant_type") === "refresh_token";
    // As on the consent page, naming none of our scopes, as with DarwinRelay's `mcp`, narrows nothing.
    if (!SCOPES.some((scope) => form.get("scope")?.split(" ").includes(scope))) form.delete("scope");
    const secret = form.get(refreshing ? "refresh_token" : form.get("grant_type") ? "code" : "token") ?? "";
    const grant = secret.split(":", 2).join(":");
    const turn = (this.#queues.get(grant) ?? Promise.resolve()).then(() =>
      refreshing ? this.#refresh(request, form, grant, digest(secret)) : this.forward(request, "/token", form)
    );
    const end: Promise<unknown> = Promise.allSettled([turn]).then(() => {
      if (this.#queues.get(grant) === end) this.#queues.delete(grant);
    });
    this.#queues.set(grant, end);
    return turn;
  }

  /** Within the grace, a repeat gets the first answer again. New tokens would void the ones just handed out. */
  async #refresh(request: Request, form: URLSearchParams, grant: string, tokenDigest: string): Promise<Response> {
    const { records } = this.parts;
    const key = `replaced:${grant}`;
    const last = records.get(key, { type: "json" }) as { digest: string; at: number } | null;
    const replacedAt = last?.digest === tokenDigest ? last.at : undefined;
    if (replacedAt !== undefined && Date.now() - replacedAt > GRACE_MS) {
      return oauthError("invalid_grant", "This refresh token has been replaced");
    }
    const earlier = this.#refreshed.get(tokenDigest);
    if (earlier) this.#repeating.add(grant);
    const response = await this.forward(request, "/token", form).finally(() => this.#repeating.delete(grant));
    const text = await response.text();
    const { status, headers } = response;
    if (earlier && JSON.parse(text).error === REPEATED) return new Response(earlier, { headers });
    if (response.ok) {
      const replaced = { digest: tokenDigest, at: replacedAt ?? Date.now() };
      await records.put(key, JSON.stringify(replaced), { expirationTtl: 31 * DAY_SECONDS });
      this.#refreshed.set(tokenDigest, text);
      Deno.unrefTimer(setTimeout(() => this.#refreshed.delete(tokenDigest), GRACE_MS));
    }
    return new Response(text, { status, headers });
  }

  async #fetchDocument(url: string, pay: () => void): Promise<Response> {
    const { runtime, records } = this.parts;
    let document = this.#documents.get(url);
    if (!document || document.until < Date.now()) {
      if (!records.consents().some(({ client }) => client === url)) pay();
      const fetched = await runtime.keeper<typeof import("./documents.ts")>("oauth").fetch({ url });
      document = { ...fetched, until: Date.now() + DOCUMENT_CACHE_MS };
      if (this.#documents.size >= MAX_CACHED_DOCUMENTS) this.#documents.clear();
      if (document.status === 200) this.#documents.set(url, document);
    }
    return new Response(document.text, { status: document.status });
  }
}

/** Workers KV answers with promises, and the library chains on them. */
function asynchronous(records: OAuthRecords): object {
  const names = ["get", "put", "delete", "list"] as const;
  return Object.fromEntries(names.map((name) => [
    name,
    (...args: unknown[]) => Promise.try(() => Reflect.apply(records[name], records, args)),
  ]));
}
