/// <reference lib="dom" />
export function download(href: string): void {
  Object.assign(document.createElement("a"), { href, download: "" }).click();
}
