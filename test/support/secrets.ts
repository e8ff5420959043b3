import * as fc from "fast-check";

const letters = fc
  .noBias(fc.integer({ min: 36 ** 5, max: 36 ** 6 - 1 }))
  .map((number) => `Q${number.toString(36)}Z7`);

/** A secret of two unique parts, joined by a character that is special to some parser. */
export const secretArbitrary = fc
  .tuple(letters, fc.constantFrom(..."-&@/#?;:=+%$!,é\\ "), letters)
  .map(([head, separator, tail]) => ({ value: head + separator + tail, parts: [head, tail] }));

/** Functions that embed a secret in a server's arguments, one for each syntax. */
export const secretArgumentForms = [
  (value) => [`postgres://me@corp:${value}@h/db`],
  (value) => [`--db=mysql://me:${encodeURIComponent(value)}@h/db`],
  (value) => [`https://h/mcp?a=1&access_token=${encodeURIComponent(value)}&b=2`],
  (value) => ["--passphrase", value],
  (value) => ["--clientSecret", value],
  (value) => [`--password=${value}`],
  (value) => [`--api-key=${value}`],
  (value) => [`--header=X-Key: ${value}`],
  (value) => ["-H", `Authorization: Bearer ${value}`],
  (value) => [`--env=DB_PASS=${value}`],
  (value) => ["-e", `SECRET_KEY_BASE=${value}`],
  (value) => ["-u", `me:${value}`],
  (value) => [`-p${value}`],
  (value) => ["-u", "me", "-p", value],
  (value) => [`Server=h;Password={${value}};Database=d`],
  (value) => ["--config", JSON.stringify({ db: { apiKey: value } })],
  (value) => ["sh", "-c", `exec server --token '${value}' --port 80`],
  (value) => [`me:${value}@tcp(h:3306)/db`],
];

/** The parts of the secret that occur in `text`. */
export function findLeaks(text, { value, parts }) {
  const basic = Buffer.from(`me:${value}`).toString("base64").slice(4, 16);
  return [...parts, basic].filter((part) => text.includes(part));
}
