import type { AuthRequest, ConsentDescription } from "@cloudflare/workers-oauth-provider";
import { html } from "hono/html";
import { loopbackKind } from "../../../base/loopback.ts";
import type { Policy } from "../../../policies/policy.ts";
import { type Scope, SCOPES } from "../../../tools/kit/tool.ts";
import { displayName } from "../../mcp/protocol.ts";
import type { Access } from "../access.ts";
import { readForm } from "../body.ts";
import { alert, notice, OWNER_TOKEN_FIELD, page, WRONG_TOKEN } from "../page.ts";
import { OverBudget, type Provider } from "./provider.ts";

const MEANINGS: Record<Scope, string> = {
  read: "Read files",
  write: "Change and delete files, and see the lines around a change",
  run: "Run commands and terminals, which can read and change files too",
  browser: "Use your browser",
  desktop: "See and control desktop apps",
};

/**
 * The authorization endpoint. The form posts back to the same address with the owner's token, so nothing is kept
 * between the two requests for a stranger to fill, and no other site can forge the second.
 */
export async function authorize(request: Request, access: Access, policy: Policy): Promise<Response> {
  const provider = await access.provider();
  const form = request.method === "POST" ? await readForm(request) : undefined;
  const isOwner = Boolean(form?.get("token")) && access.provesOwner(request, form!.get("token"));
  const asking = { request, form, isOwner };
  try {
    return await provider.onBehalfOf(request, () => decide(asking, provider, access, policy), isOwner);
  } catch (thrown) {
    const { AuthorizationError, CimdFetchError } = provider.library;
    if (thrown instanceof OverBudget) return proofPage(form?.has("token") ? WRONG_TOKEN : undefined);
    if (thrown instanceof CimdFetchError) {
      return notice("Cannot connect", "The client's metadata document could not be fetched, or is not valid.", 400);
    }
    if (!(thrown instanceof AuthorizationError)) throw thrown;
    if (thrown.redirectTo) return sendBack(thrown.redirectTo, request, access);
    return notice(
      "Cannot connect",
      `${thrown.description}. Remove the connector from the client and add it again.`,
      400,
    );
  }
}

async function decide(
  { request, form, isOwner }: { request: Request; form?: URLSearchParams; isOwner: boolean },
  { api, library }: Provider,
  access: Access,
  policy: Policy,
): Promise<Response> {
  const pinned = new Request(`${access.site.issuer}/authorize${new URL(request.url).search}`);
  const asked: AuthRequest = await api.parseAuthRequest(pinned);
  // The library lets a client with a secret do without PKCE, but anyone can register as one.
  if (!asked.codeChallenge) {
    const location = library.authorizationErrorRedirect(asked, "invalid_request", "PKCE with S256 is required");
    return sendBack(location, request, access);
  }
  const client = await api.describeConsent(asked);
  if (!form?.has("decision")) {
    const named = SCOPES.filter((scope) => asked.scope.includes(scope));
    return consentPage(client, policy, named.length > 0 ? named : [...SCOPES]);
  }
  if (form.get("decision") !== "approve") return redirect(library.authorizationErrorRedirect(asked, "access_denied"));
  const scope = SCOPES.filter((scope) => form.getAll("scope").includes(scope));
  if (!isOwner) return consentPage(client, policy, scope, WRONG_TOKEN);
  if (scope.length === 0) return consentPage(client, policy, scope, "Allow at least one thing, or choose Deny.");
  const userId = await access.records.grant({
    client: asked.clientId,
    owner: access.token.digest(),
    name: displayName(client.clientName),
    redirect: client.redirectHost,
    scopes: scope.join(" "),
  });
  const { redirectTo } = await api.completeAuthorization({ request: asked, userId, scope, metadata: {}, props: {} });
  return redirect(redirectTo);
}

/** Anyone may register a callback, so redirecting to it unasked would lend the owner's address to a look-alike page. */
function sendBack(location: string, request: Request, { records }: Access): Response | Promise<Response> {
  const { searchParams } = new URL(location);
  const id = new URL(request.url).searchParams.get("client_id");
  const isLocal = loopbackKind(location) === "literal";
  if (isLocal || records.consents().some(({ client }) => client === id)) return redirect(location);
  const fault = searchParams.get("error_description") ?? searchParams.get("error");
  return notice("Cannot connect", `The client's request is not valid: ${fault}.`, 400);
}

function proofPage(fault?: string): Promise<Response> {
  const body = html`
    ${alert(fault)}
    <p>Many requests are arriving, so Handrail looks up a new client only for its owner. This approves nothing yet.</p>
    <form method="post">${OWNER_TOKEN_FIELD} <button>Continue</button></form>
  `;
  return page("Connect a client", body, 429);
}

function redirect(location: string): Response {
  return new Response(null, { status: 302, headers: { location, "cache-control": "no-store" } });
}

function consentPage(client: ConsentDescription, policy: Policy, ticked: Scope[], fault?: string): Promise<Response> {
  const publisher = client.clientDomain
    ? html`It is published by <strong>${client.clientDomain}</strong>.`
    : "It registered itself, so nobody has checked that name.";
  const local = client.redirectIsLoopback && "That is a program on the computer that shows this page.";
  const choices = SCOPES.map((scope) => {
    const box = html`<input type="checkbox" name="scope" value="${scope}" ${ticked.includes(scope) && "checked"}>`;
    return html`<label>${box} ${MEANINGS[scope]}</label>`;
  });
  const bounds = policy.sandbox ? `within your ${policy.preset} policy` : "with your whole authority";
  const body = html`
    ${alert(fault)}
    <p><strong><bdi>${displayName(client.clientName)}</bdi></strong> asks to use your machine. ${publisher}</p>
    <p>Access goes to <strong>${client.redirectHost}</strong>, at <code>${client.redirectUri}</code>. ${local}</p>
    <p>Approve only if you have just added Handrail to this client yourself.</p>
    <form method="post">
      <fieldset><legend>Let it do these, ${bounds}</legend>${choices}</fieldset>
      ${OWNER_TOKEN_FIELD}
      <button name="decision" value="approve">Approve</button>
      <button name="decision" value="deny" formnovalidate>Deny</button>
    </form>
  `;
  return page("Connect a client", body, fault === undefined ? 200 : fault === WRONG_TOKEN ? 403 : 400);
}
