// The panel's document: trawl's HTML report, under the panel's own controls and policy.

import { createHash } from "node:crypto";

/** trawl escapes `<` in all that a spec supplies, so these tags can only be those of its template. */
const REPORT = /<style>(?<style>.*?)<\/style>.*?<body>(?<body>.*)<script>(?<script>.*?)<\/script>\s*<\/body>/s;

export interface Assets {
  script: string;
  style: string;
}

export function page(assets: Assets, report: string | null): string {
  // A browser hashes a script after it has made its line ends LF.
  const parts = report === null ? {} : REPORT.exec(report.replaceAll("\r\n", "\n"))?.groups;
  if (!parts) throw new Error("This trawl writes a report that the extension cannot show. Update both.");
  const scripts = [parts.script, assets.script].filter((script) => script !== undefined);
  const hashes = scripts.map((script) => `'sha256-${createHash("sha256").update(script).digest("base64")}'`);
  // Styles are inline because the report's drawings have their own. They can load nothing.
  const policy = `default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'unsafe-inline'; script-src ${hashes.join(" ")}`;
  return `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>${parts.style ?? ""}${assets.style}</style>
</head>
<body>
<nav id="controls"></nav>
<div id="status" role="status"></div>
<div id="saved"></div>
<main id="report" hidden>${parts.body ?? ""}</main>
${scripts.map((script) => `<script>${script}</script>`).join("\n")}
</body>
</html>`;
}
