/** Finds secrets in a command's arguments, where the end of each value is known. */
import { isSecretName, isSecretSpan, stripQuotes } from "./names.ts";
import { getGroupSpan, type Span, shiftSpans } from "./spans.ts";
import { findSecretsInText, findSecretsInUrls } from "./text.ts";

/** Flags whose value is a header or a variable: only the part after its name is masked. */
const PAIR_FLAG = /^(?:-H|--headers?|-e|--env)$/;
const USER_FLAG = /^(?:-[uU]|--(?:proxy-)?user(?:name)?|--login|--basic)$/;
const SCRIPT_FLAG = /^(?:-[a-z]{0,3}c|\/[ck]|-command)$/i;
const FLAG = /^(?:--[a-z][a-z-]*(?:=|$)|-[a-zA-Z]$)/;
const PORTS = /^=?[\d.:-]+(?:\/(?:tcp|udp))?$/;
const SHELL_WORD = /(?:"(?:\\.|[^"\\]){0,8000}"|'[^']{0,8000}'|\\.|\S){1,8000}/g;
/** `user:password@host` with no scheme, as the Go and Oracle drivers take it. */
const SCHEMELESS_LOGIN =
  /^(jdbc:oracle:\w+:\w+\/|[\w.-]+:(?!\/\/))(.+)@(?:tcp\(|unix\(|\/\/|(?!sha256:)[\w.-]+:\d)/s;
/** An argument that is one URL, which may contain spaces. */
const URL_ARGUMENT = /^(?:[\w-]+=)?[\w+:.-]+:\/\//;
/** Go and Java programs write long flags with one dash. */
const LONG_P_FLAG =
  /^-p(?:[a-z-]*=|[a-z]+-[a-z-]+$|(?:ort|ath|ass|ar|id|lug|ool|oll|prof|ersist|ublic|re|ri|ro)[a-z]*$)/;
const MAX_SCRIPT_DEPTH = 3;

/** Returns the spans of the secrets in each argument. */
export function findSecretsInArguments(args: readonly string[], depth = 0): Span[][] {
  // -p is more often a port, a package or a path, unless the command has a login.
  const hasLogin = args.some(
    (arg, index) =>
      /(?:^|[\\/])(?:mysql\w*|mariadb|mongo(?:sh)?|sshpass|redis-cli|sqlcmd)$/.test(arg) ||
      (USER_FLAG.test(arg) && /^[a-z][\w-]*$/i.test(args[index + 1] ?? "")),
  );
  return args.map((arg, index) => {
    const previous = args[index - 1] ?? "";
    const isScript = /\s/.test(arg) && (SCRIPT_FLAG.test(previous) || /^\w+=["']/.test(arg));
    return [
      ...(FLAG.test(arg) ? [] : findInFlagValue(previous, arg, hasLogin)),
      ...(isScript ? [] : findInJoinedValue(arg, hasLogin)),
      ...(depth < MAX_SCRIPT_DEPTH && /\s/.test(arg) ? findInScript(arg, depth) : []),
      ...(URL_ARGUMENT.test(arg) ? [...findSecretsInUrls(arg), ...findInQuery(arg)] : []),
      ...(/^(?:Bearer|Basic) \S+$/.test(arg) ? spanSuffix(0, arg) : []),
      ...findSecretsInText(arg),
    ];
  });
}

function findInScript(script: string, depth: number): Span[] {
  const matches = [...script.matchAll(SHELL_WORD)];
  const args = matches.map(([word]) => stripQuotes(word));
  const spans = findSecretsInArguments(args, depth + 1);
  return matches.flatMap(({ 0: word, index: start }, index) =>
    shiftSpans(spans[index] ?? [], word === args[index] ? start : start + 1),
  );
}

function findInQuery(url: string): Span[] {
  const pairs = [...url.matchAll(/[?&]([\w.-]+)=([^&]*)/dg)].filter(([, name = ""]) =>
    isSecretName(name),
  );
  return pairs.map(getGroupSpan).filter((span) => isSecretSpan(url, span));
}

function spanSuffix(start: number, arg: string, isGuess = false): Span[] {
  return [{ start, end: arg.length, isGuess }].filter((span) => isSecretSpan(arg, span));
}

function findInFlagValue(flag: string, value: string, hasLogin: boolean): Span[] {
  if (/^--?[\w.-]+$/.test(flag) && isSecretName(flag)) return spanSuffix(0, value);
  if (hasLogin && /^-[pPa]$/.test(flag) && !PORTS.test(value)) return spanSuffix(0, value);
  if (PAIR_FLAG.test(flag)) {
    if (value.startsWith("{")) {
      const spans = Array.from(value.matchAll(/": *"((?:\\.|[^"\\]){1,8000})/dg), getGroupSpan);
      return spans.flatMap((span) => (isSecretSpan(value, span) ? { ...span, isGuess: true } : []));
    }
    const [label, name = ""] = /^["']?([\w.-]+)(?:=|:(?!\/\/) *)/.exec(value) ?? [];
    return label ? spanSuffix(label.length, value, !isSecretName(name)) : [];
  }
  // docker's -u takes user:group.
  const isLogin = USER_FLAG.test(flag) && !/^(?:\d+:\d+|root:root|node:node)$|:\/\//.test(value);
  return isLogin && value.includes(":") ? spanSuffix(value.indexOf(":") + 1, value) : [];
}

/** A value in one argument with its flag or name: `--a=b`, `A=b`, `A: b` or `-ab`. */
function findInJoinedValue(arg: string, hasLogin: boolean): Span[] {
  const [label = "", name = ""] = /^([\w.-]+)(?:=|: +)/.exec(arg) ?? [];
  if (isSecretName(name)) return spanSuffix(label.length, arg);
  const value = arg.slice(label.length);
  if (name.startsWith("--")) {
    // As in --set=db.password=x.
    const inner = value.startsWith("--") ? [] : findInJoinedValue(value, hasLogin);
    return shiftSpans([...findInFlagValue(name, value, hasLogin), ...inner], label.length);
  }
  if (/^-[Heu]./.test(arg)) {
    const start = arg[2] === "=" ? 3 : 2;
    // Go programs write long flags with one dash, as in -endpoint=x.
    if (/^-[a-z-]+=/.test(arg) && start === 2) return [];
    return shiftSpans(findInFlagValue(arg.slice(0, 2), arg.slice(start), hasLogin), start);
  }
  if (/^-p./.test(arg)) {
    const isOtherFlag = LONG_P_FLAG.test(arg) || PORTS.test(arg.slice(2));
    return isOtherFlag && !(hasLogin && !arg.includes(":")) ? [] : spanSuffix(2, arg);
  }
  const [, user = "", password] = SCHEMELESS_LOGIN.exec(value) ?? [];
  const start = label.length + user.length;
  return password && !value.includes("://") ? [{ start, end: start + password.length }] : [];
}
