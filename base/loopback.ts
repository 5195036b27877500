/**
 * How surely an address is this machine's. `literal` is one of the three hosts of RFC 8252. `alias` is the rest of
 * 127/8, or a name under `localhost`, which Chrome keeps on the machine but another program may look up.
 */
export function loopbackKind(url: string): "literal" | "alias" | undefined {
  const host = URL.parse(url)?.hostname ?? "";
  if (["127.0.0.1", "[::1]", "localhost"].includes(host)) return "literal";
  return /^(127\.[\d.]+|(.*\.)?localhost\.?)$/.test(host) ? "alias" : undefined;
}
