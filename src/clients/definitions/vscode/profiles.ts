import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import querystring from "node:querystring";
import { pathToFileURL } from "node:url";
import { getObjectAt, getValueAt, isJsonObject } from "../../../util/json.ts";
import { listChildPaths } from "../shared/locations.ts";
import { readSettings } from "../shared/settings-files.ts";

/** VS Code escapes more characters in a URL than Node does, and lowercases the drive letter. */
const normalizeUrl = (url: string): string => querystring.unescape(url).toLowerCase();

/** The directory of each profile that has its own servers. The project's profile is first. */
export function getProfileDirectories(userDirectory: string, projectDir: string): string[] {
  const state = readSettings(join(userDirectory, "globalStorage", "storage.json"));
  const root = resolve(userDirectory, "profiles");
  // Without a list of profiles, an mcp.json identifies one.
  const profiles =
    "userDataProfiles" in state
      ? [state.userDataProfiles]
          .flat()
          .filter(isJsonObject)
          .filter((profile) => getValueAt(profile, ["useDefaultFlags", "mcp"]) !== true)
          .map(({ location }) => resolve(root, String(location)))
      : listChildPaths(root).filter((directory) => existsSync(join(directory, "mcp.json")));

  const projectUrl = normalizeUrl(pathToFileURL(projectDir).href);
  const workspaces = Object.entries(getObjectAt(state, ["profileAssociations", "workspaces"]));
  const profileId = workspaces.find(([url]) => normalizeUrl(url) === projectUrl)?.[1];
  const active = profiles.find((directory) => directory === resolve(root, String(profileId)));
  return [...new Set([active ?? userDirectory, userDirectory, ...profiles])];
}
