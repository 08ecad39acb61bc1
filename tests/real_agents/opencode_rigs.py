"""OpenCode 2 and 1. Their config allows everything, as OpenCode does by default: making them ask is our job."""

import json

from tests.fakes.scripted_model import tool
from tests.real_agents.rig import Rig

OFFLINE = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "FREE_MODELS")
FIRST_MODEL = {"name": "Model One", "limit": {"context": 100_000, "output": 4000}, "cost": {"input": 1, "output": 2}}


class OpenCodeRig(Rig):
    models = ("scripted/m1", "scripted/m2")
    wire_models = ("m1", "m2")
    takes_reasons = True
    path_key: str
    shell_tool: str

    def configure(self, makes_titles=False, **additions):
        """May be called again, with more of the user's config."""
        self.environment |= {f"OPENCODE_DISABLE_{feature}": "1" for feature in OFFLINE}
        self.environment["npm_config_offline"] = "true"  # OpenCode 1 installs a package for plugins as it starts
        connection = {"baseURL": f"{self.model.url}/v1", "apiKey": "made-up-key"}
        config = {"model": self.models[0], "enabled_providers": ["scripted"]} | self.provider_config(connection)
        config |= additions
        if not makes_titles:  # that call of the model, and its cost, come at no fixed time
            config["agent"] = {"title": {"disable": True}} | config.get("agent", {})
        self.environment["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)

    def add_model(self, name):
        config = json.loads(self.environment["OPENCODE_CONFIG_CONTENT"])
        (config.get("providers") or config["provider"])["scripted"]["models"][name] = {}
        self.environment["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)

    def make_agent(self):
        from signoff.agents.opencode.agent import OpenCodeAgent

        return OpenCodeAgent(self.command)

    def write(self, path, content):
        return tool("write", {self.path_key: str(path), "content": content})

    def edit(self, path, old, new):
        return tool("edit", {self.path_key: str(path), "oldString": old, "newString": new})

    def read(self, path):
        return tool("read", {self.path_key: str(path)})

    def note_to_do(self):
        """A call that makes no request."""
        return tool("todowrite", {"todos": [{"content": "Look", "status": "pending", "priority": "low"}]})

    def shell(self, command, **options):
        return tool(self.shell_tool, {"command": command} | options)


class OpenCode2(OpenCodeRig):
    name = pin = "opencode2"
    path_key, shell_tool = "path", "shell"

    def provider_config(self, connection):
        first = FIRST_MODEL | {
            "capabilities": {"tools": True, "input": ["text", "image"], "output": ["text"]},
            "variants": [{"id": "high", "settings": {"reasoningEffort": "high"}}],
        }
        models = {"m1": first, "m2": {"name": "Model Two"}}
        provider = {"package": "aisdk:@ai-sdk/openai-compatible", "settings": connection, "models": models}
        return {"providers": {"scripted": {"name": "Scripted"} | provider}, "experimental": {"todo": True}}

    def subagent(self, prompt, agent="general", **options):
        return tool("subagent", {"description": "A part of the job", "prompt": prompt, "agent": agent} | options)


class OpenCode1(OpenCodeRig):
    name = pin = "opencode1"
    path_key, shell_tool = "filePath", "bash"

    def provider_config(self, connection):
        first = FIRST_MODEL | {
            "reasoning": True,
            "modalities": {"input": ["text", "image"], "output": ["text"]},
            "variants": {"high": {"reasoningEffort": "high"}},
        }
        models = {"m1": first, "m2": {"name": "Model Two"}}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": connection, "models": models}
        return {"provider": {"scripted": {"name": "Scripted"} | provider}}

    def subagent(self, prompt, agent="general"):
        return tool("task", {"description": "A part of the job", "prompt": prompt, "subagent_type": agent})
