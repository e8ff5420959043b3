import { editUnderLock } from "../../fs/lock.ts";
import { type CliError, toCliError } from "../../util/errors.ts";
import type { Client, ConfigLocation, ConfigSource, Scope } from "../client.ts";
import { getSourceLists, type Installation, readInstallation } from "../load/installation.ts";

/** The result of editing one installation of one client. */
export interface EditResult {
  client: string;
  status: "added" | "updated" | "unchanged" | "removed" | "absent" | "failed";
  /** The files that contain the entry, or contained it. */
  files: string[];
  notes: string[];
  /** The entry in the file's syntax, with secrets masked. */
  entry?: string;
  error?: CliError;
}

export type EditOptions = ConfigLocation & { scope?: Scope; dryRun?: boolean };

/** Stages and commits an edit to each installation of `client`. An error becomes a result. */
export async function editClient(
  client: Client,
  options: EditOptions,
  stageEdit: (installation: Installation) => Omit<EditResult, "client">,
): Promise<EditResult[]> {
  const { id } = client;
  const toFailure = (error: unknown): EditResult => {
    return { client: id, status: "failed", files: [], notes: [], error: toCliError(error) };
  };
  const editSources = (sources: ConfigSource[]): Promise<EditResult> =>
    editUnderLock(
      (plan) => ({ client: id, ...stageEdit(readInstallation(client, options, sources, plan)) }),
      (result) => !options.dryRun && !result.error,
    ).catch(toFailure);

  try {
    const lists = getSourceLists(client, options, options.scope);
    // Not every installation of a client reads project files.
    const inScope = lists.filter((sources) => sources.some(({ scope }) => scope === options.scope));
    return await Promise.all((inScope.length > 0 ? inScope : lists).map(editSources));
  } catch (error) {
    return [toFailure(error)];
  }
}
