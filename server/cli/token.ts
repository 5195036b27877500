import { HandrailError } from "../../base/errors.ts";
import type { Settings } from "../../base/settings.ts";
import { OAuthRecords } from "../http/oauth/records.ts";
import { OwnerToken } from "../http/token.ts";
import { openState } from "../../base/state.ts";

/** `token` prints the owner's token. `token rotate` replaces it, which cuts off every HTTP client at once. */
export async function run(args: string[], settings: Settings): Promise<void> {
  if (args.join(" ") === "rotate") {
    OwnerToken.rotate(settings.httpTokenFile);
    using store = openState(settings);
    await new OAuthRecords(store).revoke();
    console.log("The token is replaced, and every client is revoked. `handrail token` prints the new one.");
  } else if (args.length === 0) console.log(new OwnerToken(settings.httpTokenFile).read());
  else throw new HandrailError("INVALID_ARGUMENT", "Use `token` or `token rotate`");
}
