// Asks tokledger before each of Cline's requests. `tokledger hook uninstall` removes it.
import { execFileSync } from "node:child_process";
import { writeFileSync, writeSync } from "node:fs";

/**
 * @typedef {{ type: string, text?: string, toolName?: string, input?: unknown }} Part
 * @typedef {{ id: string, role: string, createdAt: number, content: Part[], metrics?: object, modelInfo?: object }} Message
 * @typedef {{ parentAgentId?: string | null, iteration: number, messages: Message[], usage: { inputTokens: number } }} Snapshot
 * @typedef {{ session?: { sessionId?: string }, workspaceInfo?: { rootPath?: string }, emitEvent?: (name: string, payload: object) => void }} Host
 * @typedef {{ stop?: boolean, stderr?: string, notice?: string, prompt?: string }} Answer
 */

const SETTINGS = { program: "tokledger", args: [""], stamp: "" };

/** @type {Host} */
let host = {};
/** @type {string | undefined} */
let notice;
/** @type {string | undefined} */
let queuedPrompt;
let hasGivenNotice = false;

/** @type {(moment: string, snapshot?: Snapshot) => Answer} */
function ask(moment, snapshot) {
  const messages = snapshot?.messages.slice(-50).map(({ id, role, createdAt, metrics, modelInfo, content }) => {
    const calls = content.filter((part) => part.type === "tool-call").map(({ toolName, input }) => ({ toolName, input }));
    const opening = role === "user" ? content.find((part) => part.text)?.text?.slice(0, 11) : undefined;
    return { id, role, createdAt, metrics, modelInfo, calls, opening };
  });
  const { parentAgentId, iteration } = snapshot ?? {};
  const [sessionId, rootPath] = [host.session?.sessionId, host.workspaceInfo?.rootPath];
  const input = JSON.stringify({ moment, sessionId, rootPath, parentAgentId, iteration, messages });
  try {
    // Cline waits three seconds, and counts a slower answer as a fault of the plugin.
    const options = { input, timeout: 2500, windowsHide: true };
    return JSON.parse(execFileSync(SETTINGS.program, SETTINGS.args, { ...options, stdio: "pipe" }).toString());
  } catch (error) {
    const cause = String(error).split("\n")[0];
    return { notice: `tokledger did not answer (${cause}), so no budget holds. See \`tokledger hook status\`` };
  }
}

// Cline never shows the reason for a stop, but it shows a plugin's first error, and carries on.
function giveNotice() {
  const text = notice;
  notice = undefined;
  if (text) throw new Error(text);
}

export default {
  name: "tokledger",
  manifest: { capabilities: ["hooks"] },
  /** @type {(api: unknown, context: Host) => void} */
  setup(_api, context) {
    host = context;
    if (!host.session) return;
    try {
      // The hub forgets a plugin's errors only when its code changes, and takes this for a part of
      // the code: import("../tokledger-stamp.js")
      writeFileSync(SETTINGS.stamp, `// ${Date.now()}\n`);
    } catch {
      // Limits hold without it.
    }
    ask("start");
  },
  hooks: {
    /** @type {(context: { snapshot: Snapshot }) => { stop: true } | undefined} */
    beforeModel({ snapshot }) {
      // A queued prompt is there to be read by the user, and must cost no request.
      const isOurs = (/** @type {Part} */ part) => queuedPrompt && part.text?.includes(queuedPrompt);
      if (snapshot.messages.at(-1)?.content.some(isOurs)) return { stop: true };
      const answer = ask("request", snapshot);
      if (answer.stderr) writeSync(2, `${answer.stderr}\n`);
      if (answer.notice && !hasGivenNotice) {
        [notice, hasGivenNotice] = [answer.notice, true];
      } else if (answer.prompt) {
        queuedPrompt = answer.prompt;
        host.emitEvent?.("queue_message", { prompt: queuedPrompt });
      } else if (answer.notice && answer.stop) {
        writeSync(2, `${answer.notice}.\n`);
      }
      if (answer.stop) return { stop: true };
      giveNotice();
      return undefined;
    },
    /** @type {(context: { snapshot: Snapshot }) => void} */
    afterRun({ snapshot }) {
      if (snapshot.usage.inputTokens > 0) ask("end", snapshot);
      giveNotice();
    },
  },
};
