"""An ACP agent that never asks. It runs each prompt as a shell command, and replies with the output and the status.

When its stdin closes it takes a moment, and then writes `saved` into its folder. It needs nothing but Python.
"""

import json
import subprocess
import sys
import time

COMMAND = (sys.executable, __file__)


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def run(params):
    line = params["prompt"][-1]["text"]
    ran = subprocess.run(["/bin/sh", "-c", f"exec 2>&1\n{line}"], input=b"", stdout=subprocess.PIPE, check=False)
    content = {"type": "text", "text": f"{ran.stdout.decode(errors='replace')}[status {ran.returncode}]"}
    update = {"sessionUpdate": "agent_message_chunk", "content": content}
    send(method="session/update", params={"sessionId": "one", "update": update})
    return {"stopReason": "end_turn"}


HANDLERS = {
    "initialize": lambda _: {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}},
    "session/new": lambda _: {"sessionId": "one"},
    "session/load": lambda _: {},
    "session/prompt": run,
}

if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if handler := HANDLERS.get(request.get("method")):
            send(id=request["id"], result=handler(request["params"]))
    time.sleep(0.2)
    with open("saved", "w"):
        pass
