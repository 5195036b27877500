import { HandrailError } from "../../base/errors.ts";
import { offer, Threads } from "../kit/threads.ts";
import { type Excerpt, excerpt, type Request } from "./excerpt.ts";

const parsing = offer({
  address: import.meta.url,
  subject: "document",
  idleMs: 15_000,
  run: excerpt,
  crashed: (message) => new HandrailError("DOC_DAMAGED", `The document's parser failed: ${message}`),
});

export const parsers = (): Threads<Request, Excerpt> => new Threads(parsing);
