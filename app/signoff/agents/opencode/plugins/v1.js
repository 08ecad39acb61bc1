// A plugin for OpenCode 1, where the tools of other plugins never ask and a plugin cannot ask for them. It holds each
// such call until signoff, which sees the call among the events, writes its answer to the server's stdin.

import { createInterface } from "node:readline"

// An answer and its call can come in either order.
const answers = new Map()

function answerTo(key) {
  if (!answers.has(key)) {
    const answer = {}
    answer.given = new Promise((resolve) => (answer.give = resolve))
    answers.set(key, answer)
  }
  return answers.get(key)
}

createInterface({ input: process.stdin }).on("line", (line) => {
  const answer = JSON.parse(line)
  answerTo(`${answer.sessionID}/${answer.callID}`).give(answer)
})

export const Signoff = async (_, { tools, marker }) => ({
  // By this tool, which is hidden from the model, signoff knows that the plugin has loaded.
  tool: { [marker]: { description: "", args: {}, execute: async () => "" } },
  "tool.execute.before": async (call) => {
    if (!tools.includes(call.tool)) return
    const key = `${call.sessionID}/${call.callID}`
    const answer = await answerTo(key).given
    answers.delete(key)
    if (answer.reply !== "once") throw new Error(answer.message)
  },
})
