// The CLI and the generated servers share one implementation, so that they choose the same route.
export * from "../../templates/shared/settings/src/lib/proxy.ts";
