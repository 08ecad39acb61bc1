// Makes pi ask before each tool call, and say why a turn failed. agents/acp/pi.py reads both.

import { fileURLToPath } from "node:url";

const FILE_TOOLS = new Set(["read", "write", "edit", "grep", "find", "ls"]);
const ODD_SPACES = /[\u00A0\u2000-\u200A\u202F\u205F\u3000]/g;

// pi tidies a path in this way before it uses it. A call whose path would change is sent back, since its card would
// name another file.
function plainPath(path) {
  const bare = path.replace(/^@/, "");
  const plain = (bare.startsWith("file://") ? fileURLToPath(bare) : bare).replace(ODD_SPACES, " ");
  return plain.startsWith("@") ? `./${plain}` : plain;
}

// pi words an error as the HTTP status and the provider's JSON. The sentence in that is what a person wants.
function inWords(error) {
  const [, status, body] = /^(\d{3}):? (\{.*\})$/s.exec(error) ?? [];
  try {
    const parsed = JSON.parse(body);
    const words = parsed.message ?? parsed.error.message;
    return typeof words === "string" ? `${status} ${words}` : error;
  } catch {
    return error;
  }
}

export default function (pi) {
  let failure = "";

  pi.on("tool_call", async ({ toolCallId, toolName, input }, context) => {
    const plain = FILE_TOOLS.has(toolName) && typeof input.path === "string" ? plainPath(input.path) : input.path;
    if (plain !== input.path) {
      return { block: true, reason: `Invalid arguments for tool ${toolName}: give the path as ${plain}` };
    }
    const call = JSON.stringify({ toolCallId, rawInput: input });
    const allowed = await context.ui.confirm("signoff: tool call", call, { signal: context.signal });
    return allowed ? undefined : { block: true, reason: "The user denied this call." };
  });

  pi.on("message_end", ({ message }) => {
    if (message.role !== "assistant") return;
    failure = message.stopReason === "error" ? message.errorMessage || "pi gave no reason." : "";
  });

  // By then pi has given up its retries.
  pi.on("agent_before_settle", (_, context) => {
    if (failure) context.ui.notify(`signoff: failure: ${inWords(failure)}`, "error");
    failure = "";
  });
}
