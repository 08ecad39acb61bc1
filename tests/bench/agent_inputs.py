"""Large things that an agent can send, each as steps for the fake ACP agent. A function's name says what it makes."""

import json

MB = 1_000_000
LINE = "    total = round(price * quantity * (1 - discount), 2)  # before tax\n"
WIDE = "折扣在加税之前就被四舍五入了，所以总额差了一分钱。\n"
COMBINING = "e\u0301\u0323 \U0001f468\u200d\U0001f4bb "
OPTIONS = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_once", "reject_once")]


def text(size, line=LINE):
    return line * (size // len(line.encode()))


def update(kind, /, **fields):
    return {"update": {"sessionUpdate": kind, **fields}}


def call(**fields):
    return update("tool_call", **{"toolCallId": "c", "title": "A call", "status": "in_progress", **fields})


def progress(**fields):
    return update("tool_call_update", toolCallId="c", **fields)


def content(words):
    return [{"type": "content", "content": {"type": "text", "text": words}}]


def asked(**fields):
    request = {"ask": "session/request_permission", "params": {"toolCall": {"toolCallId": "c"}, "options": OPTIONS}}
    return [call(status="pending", **fields), request, progress(status="in_progress"), progress(status="completed")]


def command(line):
    return asked(kind="execute", rawInput={"command": line})


def printed(output):
    return [call(kind="execute", rawInput={"command": "make"}), progress(status="completed", content=content(output))]


def edit(project, name, old, new):
    (project / name).write_text(old)
    return [{"write": name, "content": new}]


def output_in_deltas(lines):
    deltas = (progress(_meta={"terminal_output": {"data": f"{number}{LINE}"}}) for number in range(lines))
    return [call(kind="execute", rawInput={"command": "make"}), *deltas, progress(status="completed")]


def output_sent_anew(lines):
    wholes = (progress(content=content(LINE * number)) for number in range(lines))
    return [call(kind="execute", rawInput={"command": "make"}), *wholes, progress(status="completed")]


def calls(number):
    return [
        call(toolCallId=str(n), kind="read", status="completed", rawInput={"path": f"{n}.py"}) for n in range(number)
    ]


def requests(number):
    def one(index):
        about = {"toolCallId": str(index), "kind": "execute", "rawInput": {"command": f"make {index}"}}
        return {"ask": "session/request_permission", "params": {"toolCall": about, "options": OPTIONS}}

    return [{"together": [one(index) for index in range(number)]}]


def json_with_like_lines(changed):
    rows = [{"id": n % 7, "on": n % 3 == 0 or (changed and n % 500 == 1), "tags": ["a", "b"]} for n in range(9400)]
    return json.dumps(rows, indent=2)


def many_files(project, number):
    paths = [project / f"file{index}.py" for index in range(number)]
    for path in paths:
        path.write_text(LINE)
    diffs = [{"type": "diff", "path": str(path), "oldText": LINE, "newText": "pass\n"} for path in paths]
    return asked(kind="edit", content=diffs)


def patch_of_new_file(size):
    return asked(kind="edit", rawInput={"patchText": f"*** Begin Patch\n*** Add File: a.py\n{text(size, f'+{LINE}')}"})


def question(choices, words="Which?"):
    schema = {"properties": {"pick": {"type": "string", "enum": [f"choice {n}" for n in range(choices)]}}}
    return [{"ask": "elicitation/create", "params": {"message": words, "requestedSchema": schema}}]


def models(number):
    options = [{"value": f"model-{n}", "name": f"Model {n}"} for n in range(number)]
    listed = {"id": "model", "name": "Model", "type": "select", "category": "model", "currentValue": "model-0"}
    return [update("config_option_update", configOptions=[listed | {"options": options}])]


def slash_commands(number):
    listed = [{"name": f"command-{n}", "description": LINE} for n in range(number)]
    return [update("available_commands_update", availableCommands=listed)]


def plan(steps, words=LINE):
    return [update("plan", entries=[{"content": words, "status": "pending"}] * steps)]


def image(size):
    block = {"type": "content", "content": {"type": "image", "mimeType": "image/png", "data": "QUJD" * (size // 4)}}
    return [call(kind="read"), progress(status="completed", content=[block])]


def mcp_result(size):
    rows = json.dumps([{"id": n, "name": "a row"} for n in range(size // 30)])
    return [
        call(title="mcp__db__query", rawInput={"sql": "select"}),
        progress(status="completed", content=content(rows)),
    ]


def error(message):
    return [{"error": {"code": -32603, "message": message}}]
