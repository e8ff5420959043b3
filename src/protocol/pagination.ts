import { isDeepStrictEqual } from "node:util";

export const MAX_PAGES = 1000;

/** Returns the items of every page of the list `method`. Throws if it exceeds MAX_PAGES. */
export async function fetchAllPages<Item>(
  method: string,
  fetchPage: (cursor?: string) => Promise<{ items: Item[]; nextCursor?: unknown }>,
): Promise<Item[]> {
  const pages: Item[][] = [];
  let cursor: string | undefined;
  while (pages.length < MAX_PAGES) {
    const { items, nextCursor } = await fetchPage(cursor);
    // Some servers end a list with an empty cursor, and respond to it with the same page again.
    if (nextCursor === cursor && isDeepStrictEqual(items, pages.at(-1))) return pages.flat();
    pages.push(items);
    // A cursor is opaque, so the empty string is a valid one.
    if (typeof nextCursor !== "string") return pages.flat();
    cursor = nextCursor;
  }
  throw new Error(`${method} exceeded the limit of ${MAX_PAGES} pages.`);
}
