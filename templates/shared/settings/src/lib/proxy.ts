const LOOPBACK_HOSTS = ["localhost", ".localhost", "127.0.0.1", "[::1]", "::1"];

let isProxyEnabled = false;

/** Routes `fetch` and `http.request` as HTTP_PROXY, HTTPS_PROXY and NO_PROXY in `env` specify. */
export function configureProxy(env: NodeJS.ProcessEnv): void {
  const read = (name: string) => env[name.toLowerCase()]?.trim() || env[name]?.trim();
  // As in curl, a value without a scheme means http.
  const urls = ["HTTP_PROXY", "HTTPS_PROXY"].map((name) =>
    read(name)?.replace(/^(?!\w+:\/\/|$)/, "http://"),
  );
  if (isProxyEnabled || !urls.some(Boolean)) return;
  try {
    // A proxy on another machine would deliver a loopback request, with its token, to that machine.
    const isRemote = urls.some((url) => url && !LOOPBACK_HOSTS.includes(new URL(url).hostname));
    const noProxy = read("NO_PROXY") ?? "";
    const bypassed = isRemote && noProxy !== "*" ? [...LOOPBACK_HOSTS, noProxy].join() : noProxy;
    // Loaded here, so that a start without a proxy does not wait for node:http.
    // Object() drops the type, as a project with an older @types/node lacks this function.
    const http = Object(process.getBuiltinModule("node:http"));
    http.setGlobalProxyFromEnv({ HTTP_PROXY: urls[0], HTTPS_PROXY: urls[1], NO_PROXY: bypassed });
    isProxyEnabled = true;
  } catch {
    // The error may quote the proxy's password.
    console.error(
      "HTTP_PROXY and HTTPS_PROXY are ignored. They require a URL such as http://proxy.example.com:8080, and Node 26.",
    );
  }
}

/** Returns the proxy's status if `error`, from `fetch`, means that it did not forward the request. */
export function getProxyRefusal(error: unknown): string | undefined {
  const { cause, message } = Object(error);
  return /^Proxy \D+\(\d+\)/.exec(message)?.[0] ?? (cause && getProxyRefusal(cause));
}

/** Returns the cause of a failed `fetch`. Its own message is not used, as it may quote a secret. */
export function getNetworkCause(error: unknown): string | undefined {
  return getProxyRefusal(error) ?? Object(Object(error).cause).code;
}

/** Returns a sentence to append to a network error, or "" if no proxy is enabled. */
export function getProxyAdvice(): string {
  return isProxyEnabled
    ? " A proxy is set, so also check HTTP_PROXY, HTTPS_PROXY and NO_PROXY."
    : "";
}
