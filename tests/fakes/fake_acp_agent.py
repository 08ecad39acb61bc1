"""An ACP agent that does what each prompt's script says. It starts in about 30 ms.

    spec = custom_spec("fake", command(tmp_path / "state"), asking_mode="default")
    prompt = script({"say": "Hello"}, {"write": "a.txt", "content": "hi"}, {"run": "ls"})

A prompt with no script is echoed. After a restore, "continue" plays the last script again. Steps:

    {"say" | "think": text}      with "chunk" (characters), "delay" (seconds between chunks), "repeat"
    {"say_file": path}           the same, with a file's text
    {"write": path, "content"}   asks first, unless "ask" is false. Like OpenCode 1, it obeys an allow after a cancel
    {"run": command}             the same. With "on_deny": "end", either ends the turn if it is denied
    {"together": [steps]}        at once
    {"play_file": path}          the steps in a JSON file, which may be too large for a prompt
    {"play_file": path}          the steps in a JSON file
    {"wait": path | null}        until the file exists, or the turn is cancelled. With "deaf", a cancel is ignored
    {"update": {...}}            any session update
    {"ask": method, "params"}    any request, and waits for the answer
    {"send": {...}}              any message; {"raw": text} any bytes, as Latin-1, with "repeat"; {"stderr": text}
    {"stamp": path}              writes the time of `perf_counter` there
    {"end": stop reason}         or {"error": {"code", "message", "data"}}, which with "exit" is its last word
    {"exit": status}             with "times": only that often, counted across restarts

After a cancel, only steps marked "deaf" are played. `received(state)` is all that the client sent.
"""

import json
import os
import sys
import threading
import time

from signoff.agents.tour.peer import Peer, Refusal

MARK = "SCRIPT:"
KINDS = ("allow_always", "allow_once", "reject_always", "reject_once")


def command(state, **traits):
    """Traits: name, modes, mode (at start), older (no configOptions), restore ("load", "resume" or None), forgetful
    (keeps no prompt until its turn ends), plain (takes only text), greeting (more fields), refuse ({method: error}),
    ignore ([method]), before ([steps played at start]), version (of the protocol), ahead and behind ([updates]
    written in one piece with the reply that opens or restores a session), options ([config options], of which one
    with "model" is offered only with that model, and one with "brings" selects that mode).

    With login, a session needs an `authenticate` in each "process", or one that is "stored". That plays logging_in
    ([steps]). own ({id: [updates]}) are conversations that it lists, one to a page, and replays."""
    return [sys.executable, __file__, str(state), json.dumps(traits)]


def script(*steps):
    return MARK + json.dumps(steps)


def received(state):
    return _read_lines(os.path.join(state, "received.jsonl"))


def _read_lines(path):
    if not os.path.exists(path):
        return []
    with open(path) as file:
        return [json.loads(line) for line in file.read().split("\n")[:-1]]  # the last may be half written


class TurnOver(Exception):
    pass


class FakeAgent(Peer):
    def __init__(self, state, traits):
        super().__init__()
        self.state, self.traits = state, traits
        self.modes = traits.get("modes", ["default", "plan", "auto"])
        self.chosen = {
            "mode": traits.get("mode", self.modes[0] if self.modes else ""),
            "model": "a",
            "effort": "default",
        }
        self.calls = iter(range(1, sys.maxsize))
        self.last_words = self.opening = None
        self.extras = {option["id"]: option for option in traits.get("options", ())}
        self.is_logged_in = False
        os.makedirs(state, exist_ok=True)

    def run(self):
        for step in self.traits.get("before", ()):
            self.play(step)
        self.serve(
            {
                "initialize": self.initialize,
                "authenticate": self.authenticate,
                "session/list": self.list_sessions,
                "session/new": self.new_session,
                "session/load": lambda params: self.restore(params, replay=True),
                "session/resume": lambda params: self.restore(params, replay=False),
                "session/set_config_option": lambda params: self.choose(params["configId"], params["value"]),
                "session/set_mode": lambda params: self.choose("mode", params["modeId"]),
                "session/set_model": lambda params: self.choose("model", params["modelId"]),
                "session/prompt": self.prompt,
            }
        )

    def receive(self, message, handlers):
        self.append("received.jsonl", message)
        method = message.get("method")
        if method in ("session/new", "session/load", "session/resume"):
            self.opening = message["id"]
        if method in self.traits.get("refuse", ()):
            self.send({"id": message["id"], "error": self.traits["refuse"][method]})
        elif method == "authenticate":  # it may wait for an answer
            threading.Thread(target=self._answer, args=(message, handlers), daemon=True).start()
        elif method not in self.traits.get("ignore", ()):
            super().receive(message, handlers)

    def send(self, message):
        if message.get("id") == self.opening and "result" in message:
            notify = lambda update: {"method": "session/update", "params": self.about(update)}  # noqa: E731
            ahead, behind = (map(notify, self.traits.get(when, ())) for when in ("ahead", "behind"))
            self.write("".join(json.dumps({"jsonrpc": "2.0", **m}) + "\n" for m in (*ahead, message, *behind)).encode())
            return
        super().send(message)
        if self.last_words is not None and "error" in message:
            os._exit(self.last_words)

    def about(self, update):
        self.chosen["mode"] = update.get("currentModeId", self.chosen["mode"])
        return {"sessionId": self.session_id, "update": update}

    def append(self, name, value):
        with open(os.path.join(self.state, name), "a") as file:
            file.write(json.dumps(value) + "\n")

    def lines(self, name):
        return _read_lines(os.path.join(self.state, name))

    def initialize(self, _):
        restore, rich = self.traits.get("restore", "load"), not self.traits.get("plain")
        return {
            "protocolVersion": self.traits.get("version", 1),
            "agentInfo": {"name": self.traits.get("name", "fake"), "version": "1.0"},
            "agentCapabilities": {
                "loadSession": restore == "load",
                "sessionCapabilities": ({"resume": {}} if restore else {})
                | ({"list": {}} if "own" in self.traits else {}),
                "promptCapabilities": {"image": rich, "embeddedContext": rich},
            },
        } | self.traits.get("greeting", {})

    def authenticate(self, params):
        for step in self.traits.get("logging_in", ()):
            self.play(step)
        self.is_logged_in = True
        self.append("logins", params["methodId"])
        return {}

    def list_sessions(self, params):
        ours = [name for name in sorted(os.listdir(self.state)) if len(name) == 12]
        listed, at = [*self.traits["own"], *ours], int(params.get("cursor", 0))
        about = {"cwd": params["cwd"], "updatedAt": "2026-01-02T03:04:05Z"}
        page = [{"sessionId": name, "title": f"About {name}"} | about for name in listed[at : at + 1]]
        return {"sessions": page, "nextCursor": str(at + 1) if page else None}

    def new_session(self, _):
        login = self.traits.get("login")
        if login and not (self.is_logged_in or (login == "stored" and self.lines("logins"))):
            raise Refusal(-32000, "Authentication required")
        self.session_id = os.urandom(6).hex()
        self.append(self.session_id, "")
        commands = [{"name": "compact", "description": "Summarise"}, {"name": "review", "description": "Review"}]
        self.update("available_commands_update", availableCommands=commands)
        return {"sessionId": self.session_id} | self.options()

    def restore(self, params, replay):
        self.session_id = params["sessionId"]
        own = self.traits.get("own", {})
        for update in own.get(self.session_id, ()) if replay else ():
            self.update(update["sessionUpdate"], **update)
        if not (history := self.lines(self.session_id)) and self.session_id not in own:
            raise Refusal(-32002, "Session not found")
        for prompt in filter(None, history if replay else ()):
            self.say(prompt, "user_message_chunk")
            self.say("An earlier reply.")
        return self.options()

    def offered(self):
        efforts = {"effort": ["default", "low", "high"]} if self.chosen["model"] == "b" else {}
        return ({"mode": self.modes} if self.modes else {}) | {"model": ["a", "b"]} | efforts

    def options(self):
        if self.traits.get("older"):
            modes, models = (
                [{"id": mode, "name": mode} for mode in self.modes],
                [{"modelId": m, "name": m} for m in "ab"],
            )
            return {
                "modes": {"currentModeId": self.chosen["mode"], "availableModes": modes},
                "models": {"currentModelId": self.chosen["model"], "availableModels": models},
            }
        return {
            "configOptions": [
                {"id": key, "name": key, "type": "select", "category": "thought_level" if key == "effort" else key}
                | {"currentValue": self.chosen[key], "options": [{"value": v, "name": v.title()} for v in values]}
                for key, values in self.offered().items()
            ]
            + [each for each in self.extras.values() if each.get("model") in (None, self.chosen["model"])]
        }

    def choose(self, key, value):
        if option := self.extras.get(key):
            if value == "refused":
                raise Refusal(-32602, "Not on your plan")
            option["currentValue"] = value
            self.chosen["mode"] = option.get("brings", self.chosen["mode"])
            return self.options()
        if value not in self.offered().get(key, ()):
            raise Refusal(-32602, f"No such {key}: {value}")
        self.chosen[key] = value
        return {} if self.traits.get("older") else self.options()

    def prompt(self, params):
        text = "".join(block.get("text", "") for block in params["prompt"])
        earlier = [prompt for prompt in self.lines(self.session_id) if MARK in prompt] if text == "continue" else []
        if not self.traits.get("forgetful"):
            self.append(self.session_id, text)
        _, mark, source = (earlier[-1] if earlier else text).rpartition(MARK)
        reason = "end_turn"
        try:
            for step in json.JSONDecoder().raw_decode(source)[0] if mark else [{"say": f"You said: {text}"}]:
                if step.get("deaf") or not self.cancelled.is_set():
                    self.play(step)
        except TurnOver as over:
            reason = over.args[0]
        if self.traits.get("forgetful"):
            self.append(self.session_id, text)
        return {"stopReason": "cancelled" if self.cancelled.is_set() else reason}

    def play(self, step):
        match step:
            case {"say": text}:
                self.stream(text, "agent_message_chunk", step)
            case {"think": text}:
                self.stream(text, "agent_thought_chunk", step)
            case {"say_file": path}:
                with open(path, newline="") as file:
                    self.stream(file.read(), "agent_message_chunk", step)
            case {"play_file": path}:
                with open(path) as file:
                    list(map(self.play, json.load(file)))
            case {"write": path}:
                self.write_file(os.path.abspath(path), step)
            case {"run": line}:
                self.run_command(line, step)
            case {"together": steps}:
                threads = [threading.Thread(target=self.play, args=(each,), daemon=True) for each in steps]
                for action in (threading.Thread.start, threading.Thread.join):
                    list(map(action, threads))
            case {"play_file": path}:
                with open(path) as file:
                    for each in json.load(file):
                        self.play(each)
            case {"wait": path}:
                while not (path and os.path.exists(path)) and (step.get("deaf") or not self.cancelled.is_set()):
                    time.sleep(0.005)
            case {"update": update}:
                self.chosen["mode"] = update.get("currentModeId", self.chosen["mode"])
                self.update(update["sessionUpdate"], **update)
            case {"ask": method}:
                self.ask(method, step.get("params", {}))
            case {"send": message}:
                self.send(message)
            case {"raw": text}:
                self.write(text.encode("latin-1") * step.get("repeat", 1))
            case {"stderr": text}:
                print(text, file=sys.stderr, flush=True)
            case {"stamp": path}:
                with open(path, "w") as file:
                    file.write(str(time.perf_counter()))
            case {"end": reason}:
                raise TurnOver(reason)
            case {"error": error}:
                self.last_words = step.get("exit")
                raise Refusal(error.get("code"), error.get("message"), error.get("data"))
            case {"exit": status}:
                if len(self.lines("exits")) < step.get("times", sys.maxsize):
                    self.append("exits", status)
                    os._exit(status)
            case _:
                raise Refusal(-32602, f"Unknown step: {step}")

    def stream(self, text, kind, step):
        text *= step.get("repeat", 1)
        size, delay, began = step.get("chunk") or len(text) or 1, step.get("delay", 0), time.monotonic()
        for number, start in enumerate(range(0, len(text), size)):
            # Paced by the clock, so that the rate holds however long each write takes.
            if delay and self.cancelled.wait(max(0, began + number * delay - time.monotonic())):
                return
            if self.cancelled.is_set() and not step.get("deaf"):
                return
            self.say(text[start : start + size], kind)

    def use_tool(self, call, step, act):
        call["toolCallId"] = call_id = step.get("id") or f"call-{next(self.calls)}"
        self.update("tool_call", status="pending", **call)
        chosen = self.permission({"toolCallId": call_id}, KINDS) if step.get("ask", True) else "allow_once"
        if chosen.startswith("allow"):
            self.update("tool_call_update", toolCallId=call_id, status="in_progress")
            self.update("tool_call_update", toolCallId=call_id, status="completed", **act())
            return
        self.update("tool_call_update", toolCallId=call_id, status="failed")
        if step.get("on_deny") == "end":
            raise TurnOver("cancelled")

    def write_file(self, path, step):
        def act():
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "w", newline="") as file:
                file.write(diff["newText"])
            return {}

        diff = {"type": "diff", "path": path, "oldText": None, "newText": step.get("content", "")}
        if os.path.isfile(path):
            with open(path, newline="", errors="replace") as file:
                diff["oldText"] = file.read()
        self.use_tool({"title": f"Write {path}", "kind": "edit", "content": [diff]}, step, act)

    def run_command(self, line, step):
        def act():
            import subprocess  # late, to start sooner

            pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            done = subprocess.run(line, shell=True, text=True, errors="replace", **pipes)
            return {"rawOutput": {"output": done.stdout, "exit_code": done.returncode}}

        self.use_tool({"title": "Run a command", "kind": "execute", "rawInput": {"command": line}}, step, act)


if __name__ == "__main__":
    FakeAgent(sys.argv[1], json.loads(sys.argv[2]) if sys.argv[2:] else {}).run()
    os._exit(0)  # a turn's thread may hold stdout
