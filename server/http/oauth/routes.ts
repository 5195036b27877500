import { Hono } from "hono";
import { cors } from "hono/cors";
import type { Policy } from "../../../policies/policy.ts";
import { SCOPES } from "../../../tools/kit/tool.ts";
import { type Access, bearerToken } from "../access.ts";
import { MAX_FORM_BYTES, readBody, readForm } from "../body.ts";
import { refusal } from "../reply.ts";
import { authorize } from "./consent.ts";

/** Clients differ in where they look, and drop the code silently unless every place names one issuer. */
const SERVER_METADATA = ["oauth-authorization-server", "openid-configuration"]
  .flatMap((name) => [`/.well-known/${name}`, `/.well-known/${name}/mcp`, `/mcp/.well-known/${name}`]);

/** Discovery, registration, consent, tokens and revocation. */
export function oauthRoutes(access: Access, policy: Policy): Hono {
  const { site, records } = access;
  const routes = new Hono();
  routes.use("/.well-known/*", cors()).use("/mcp/.well-known/*", cors());

  routes.get("/.well-known/oauth-protected-resource/:path{mcp}?", (context) => {
    return context.json({
      resource: site.resourceOf(context.req.raw),
      resource_name: "Handrail",
      authorization_servers: [site.issuer],
      scopes_supported: SCOPES,
      bearer_methods_supported: ["header"],
    });
  });
  routes.on("GET", SERVER_METADATA, async ({ req: { raw } }) => {
    return (await access.provider()).forward(raw, SERVER_METADATA[0]);
  });

  routes.post("/register", async ({ req: { raw } }) => {
    const body = await readBody(raw, MAX_FORM_BYTES);
    return (await access.provider()).register(body);
  });
  routes.on(["GET", "POST"], "/authorize", ({ req: { raw } }) => authorize(raw, access, policy));
  routes.post("/token", async ({ req: { raw } }) => (await access.provider()).exchange(raw, await readForm(raw)));

  // Holding a token is enough to revoke it, so a public client need not name itself.
  routes.post("/revoke", async ({ req: { raw } }) => {
    const form = await readForm(raw);
    if (!form.has("client_id") && !form.has("client_assertion") && !raw.headers.has("authorization")) {
      const consent = records.consentOf(form.get("token")?.split(":", 1)[0] ?? "", access.token.digest());
      if (!consent) return new Response(null);
      form.set("client_id", consent.client);
    }
    return (await access.provider()).exchange(raw, form);
  });
  routes.post("/revoke-all", async (context) => {
    const { raw } = context.req;
    if (access.provesOwner(raw, bearerToken(raw))) return context.json({ revoked: (await records.revoke()).length });
    return refusal(401, "Revoking every client takes the owner's token", { "www-authenticate": "Bearer" });
  });
  return routes;
}
