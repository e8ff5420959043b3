// A replacement for node:timers/promises, as fake timers replace only the global functions.
export const setTimeout = (ms) => new Promise((resolve) => globalThis.setTimeout(resolve, ms));
export const setImmediate = async () => {};
