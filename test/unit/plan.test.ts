import { join } from "node:path";
import fs from "fs-extra";
import { expect, test } from "vitest";
import { Plan } from "../../src/fs/plan.ts";
import { createTempDirectory } from "../support/host.ts";

test("a failed commit undoes what it wrote, and spares the file that got in its way", () => {
  const root = createTempDirectory();
  fs.writeFileSync(join(root, "list"), "a\r\nb");
  const plan = new Plan();
  plan.addLines(join(root, "list"), ["b", "c"]);
  expect(plan.read(join(root, "list"))).toBe("a\r\nb\r\nc\r\n");
  plan.create(join(root, "new/deep/file"), "x");
  plan.create(join(root, "late"), "ours");
  fs.writeFileSync(join(root, "late"), "theirs");

  expect(() => plan.commit()).toThrow("late changed after this command read it");
  expect(fs.readdirSync(root).sort()).toEqual(["late", "list"]);
  expect(fs.readFileSync(join(root, "list"), "utf8")).toBe("a\r\nb");
  expect(fs.readFileSync(join(root, "late"), "utf8")).toBe("theirs");
});

test("when a later file cannot be replaced, the files that were already replaced come back", () => {
  const root = createTempDirectory();
  const plan = new Plan();
  fs.writeFileSync(join(root, "first"), "old");
  plan.write(join(root, "first"), "new");
  plan.write(join(root, "second"), "new", 0o600);
  fs.outputFileSync(join(root, "second/in-the-way"), "");

  expect(() => plan.commit()).toThrow("nothing was written");
  expect(fs.readdirSync(root).sort()).toEqual(["first", "second"]);
  expect(fs.readFileSync(join(root, "first"), "utf8")).toBe("old");
});

test.each([
  ["overwrites", (plan, path) => plan.write(path, "ours")],
  ["deletes", (plan, path) => plan.remove(path)],
])("a commit never %s a file that was saved after the plan read it", (_, stage) => {
  for (const read of ["read", "scan"]) {
    const path = join(createTempDirectory(), "file");
    fs.writeFileSync(path, "old");
    const plan = new Plan();
    plan[read](path);
    fs.writeFileSync(path, "new");
    stage(plan, path);

    expect(() => plan.commit()).toThrow("changed after this command read it");
    expect(fs.readFileSync(path, "utf8")).toBe("new");
  }
});

test("a rollback keeps a file that is no longer text, and restores a deleted file's mode", () => {
  const root = createTempDirectory();
  const [binary, script] = [join(root, "binary"), join(root, "script")];
  fs.writeFileSync(binary, "old");
  fs.writeFileSync(script, "old", { mode: 0o700 });
  const { mode } = fs.statSync(script);
  const plan = new Plan();
  plan.write(binary, "new");
  plan.remove(script);
  plan.commit();
  fs.writeFileSync(binary, Buffer.from([0xff, 0xfe, 0x61]));

  expect(plan.rollBack()).toEqual([binary]);
  expect([fs.readFileSync(binary, "hex"), fs.statSync(script).mode]).toEqual(["fffe61", mode]);
});
