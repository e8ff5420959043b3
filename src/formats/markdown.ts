/** Splits Markdown before each second-level heading. The first section is the introduction. */
export function splitSections(text: string): string[] {
  const sections = [""];
  let isInCode = false;
  for (const line of text.split(/(?<=\n)/)) {
    if (line.startsWith("```")) isInCode = !isInCode;
    if (!isInCode && line.startsWith("## ")) sections.push("");
    sections[sections.length - 1] += line;
  }
  return sections;
}

/** Empty for the introduction. */
export function getHeading(section: string): string {
  return /^## (.*)/.exec(section)?.[1]?.trim() ?? "";
}

/** Removes a section, and the blank line that separated it from the previous one. */
export function removeSection(text: string, heading: string): string {
  const sections = splitSections(text);
  const kept = sections.filter((section) => getHeading(section) !== heading).join("");
  const wasLast = getHeading(sections.at(-1) ?? "") === heading;
  return wasLast ? kept.replace(/(?<=^|\n)\r?\n$/, "") : kept;
}
