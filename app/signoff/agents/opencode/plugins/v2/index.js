// A plugin for OpenCode 2, which makes it ask where its permission rules cannot: about tools that never consult them,
// and about whatever a saved approval covers. OpenCode checks its denies first, so those still hold.

// The tools that make a request of their own, or that only describe OpenCode. Every other tool is asked about here.
const LEFT_ALONE = new Set([
  "edit", "write", "patch", "read", "grep", "glob", "shell", "webfetch", "websearch", "subagent", "skill", "question",
  "todowrite", "execute", "opencode_list_mcp_resources", "opencode_read_mcp_resource", "opencode_worktree_remove",
  "opencode_models",
])
const REMEMBERED = 1000

export default {
  id: "signoff",
  async setup({ options, permission, tool }) {
    const quiet = new Set(options.quiet)
    // What was allowed here and has not made its own request yet, as an MCP tool does. That request is no second card.
    const allowed = []
    const keyOf = (call, action) => `${call.messageID}/${call.id}/${action}`

    await tool.hook("execute.before", async (call) => {
      // OpenCode does not ask about a line in which it finds no program, such as `> file`.
      const redirects = call.tool === "shell" && String(call.input?.command).includes(">")
      if (LEFT_ALONE.has(call.tool) && !redirects) return
      await permission.assert({
        sessionID: call.sessionID,
        agent: call.agent,
        action: call.tool,
        resources: redirects ? [] : ["*"],
        metadata: { input: call.input ?? {}, signoff: true },
        source: { type: "tool", messageID: call.messageID, id: call.id },
      })
      if (allowed.push(keyOf(call, call.tool)) > REMEMBERED) allowed.shift()
    })

    await permission.hook("evaluate", (request) => {
      if (request.effect === "deny" || quiet.has(request.action)) return
      const isOwn = request.source && !request.metadata?.signoff
      const index = isOwn ? allowed.indexOf(keyOf(request.source, request.action)) : -1
      if (index >= 0) allowed.splice(index, 1)
      request.effect = index >= 0 ? "allow" : "ask"
    })
  },
}
