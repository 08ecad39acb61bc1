"""An MCP server on stdio, with one tool: `stamp` adds its arguments to a file, as a line of JSON."""

import json
import sys

STAMP = {"name": "stamp", "description": "Sign the guest book", "inputSchema": {"type": "object", "properties": {}}}
STAMP["inputSchema"] |= {"properties": {"note": {"type": "string"}}, "additionalProperties": True}


def command(book):
    return [sys.executable, "-I", __file__, str(book)]


def result_of(method, params, book):
    if method == "initialize":
        info = {"name": "guestbook", "version": "1"}
        return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": info}
    if method == "tools/list":
        return {"tools": [STAMP]}
    if method == "tools/call":
        with open(book, "a") as file:
            print(json.dumps(params.get("arguments")), file=file)
        return {"content": [{"type": "text", "text": "Stamped."}]}
    return {} if method == "ping" else None


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            result = result_of(message["method"], message.get("params"), sys.argv[1])
            outcome = {"error": {"code": -32601, "message": "No such method"}} if result is None else {"result": result}
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **outcome}), flush=True)
