import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { PGlite } from "@electric-sql/pglite";
import { afterAll, beforeAll, vi } from "vitest";

/** PGlite compiles its WebAssembly on first use, which is slow on a busy machine. */
const TIMEOUT_MS = 120_000;

/** Points DATABASE_URL at a real PostgreSQL that runs inside this test process. */
export function useEmbeddedPostgres(schema: string): void {
  vi.setConfig({ testTimeout: TIMEOUT_MS });
  const database = new PGlite();
  const server = createServer((socket) => {
    socket.on("error", () => {});
    socket.on("data", async (messages: Buffer) => {
      // PGlite has one session, which it cannot cancel or end.
      if (messages.readInt32BE(0) === 16 || messages.toString("latin1", 0, 1) === "X")
        return void socket.end();
      if (messages.includes("BEGIN READ ONLY"))
        await database.exec("SET SESSION AUTHORIZATION reader");
      socket.write(await database.execProtocolRaw(messages));
    });
  });

  beforeAll(async () => {
    await database.exec(schema);
    // The tools would refuse PGlite's own role, a superuser.
    await database.exec("CREATE ROLE reader IN ROLE pg_read_all_data");
    await once(server.listen(0, "127.0.0.1"), "listening");
    const { port } = server.address() as AddressInfo;
    vi.stubEnv("DATABASE_URL", `postgres://postgres@127.0.0.1:${port}/postgres?sslmode=disable`);
  }, TIMEOUT_MS);
  afterAll(() => void server.close());
}
