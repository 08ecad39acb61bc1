"""Copilot, Qwen, goose, Kimi and pi. Each reaches the scripted model as an OpenAI-compatible provider."""

import json

from tests.fakes.scripted_model import tool
from tests.real_agents.acp_rigs import AcpRig


class Copilot(AcpRig):
    name = pin = "copilot"
    models = wire_models = ("m1", "m2")
    deny_ends_turn = True
    lists_models = False

    def configure(self):
        self.environment |= {
            "COPILOT_ALLOW_ALL": "true",  # making it ask is our job
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_PROVIDER_API_KEY": "made-up-key",
            "COPILOT_MODEL": self.models[0],
        }

    def write(self, path, content):
        return tool("create", {"path": str(path), "file_text": content})

    def edit(self, path, old, new):
        return tool("edit", {"path": str(path), "old_str": old, "new_str": new})

    def read(self, path):
        return tool("view", {"path": str(path)})

    def shell(self, command, **options):
        return tool("bash", {"command": command, "description": "A part of the job"} | options)


class Qwen(AcpRig):
    name = pin = "qwen"
    models = ("m1(openai)", "m2(openai)")
    wire_models = ("m1", "m2")
    deny_ends_turn = repeats_refused_calls = outlives_its_launcher = True

    def configure(self):
        self.use_newer_node()
        self.environment["SCRIPTED_KEY"] = "made-up-key"
        provider = {"baseUrl": f"{self.model.url}/v1", "envKey": "SCRIPTED_KEY"}
        sight = {"generationConfig": {"modalities": {"image": True}}}
        settings = {
            "security": {"auth": {"selectedType": "openai"}},
            "model": {"name": self.wire_models[0]},
            "modelProviders": {"openai": [{"id": name} | provider | sight for name in self.wire_models]},
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
            # Their calls of the model would take steps of the script.
            "ui": {"enableFollowupSuggestions": False},
            "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
        }
        self.write_config(".qwen/settings.json", json.dumps(settings))

    def write(self, path, content):
        return tool("write_file", {"file_path": str(path), "content": content})

    def edit(self, path, old, new):
        return tool("edit", {"file_path": str(path), "old_string": old, "new_string": new})

    def read(self, path):
        return tool("read_file", {"file_path": str(path)})

    def shell(self, command, **options):
        return tool("run_shell_command", {"command": command} | options)

    def subagent(self, prompt):
        return tool("agent", {"description": "A part of the job", "prompt": prompt})


class Goose(AcpRig):
    name = pin = "goose"
    models = wire_models = ("gpt-4o", "gpt-4o-mini")
    repeats_refused_calls = True

    def configure(self):
        self.environment |= {
            "OPENAI_HOST": self.model.url,
            "OPENAI_API_KEY": "made-up-key",
            "GOOSE_DISABLE_KEYRING": "1",
            "GOOSE_TELEMETRY_OFF": "1",
            "GOOSE_PROVIDER_SKIP_BACKOFF": "true",
        }
        self.write_config(".config/goose/config.yaml", f"GOOSE_PROVIDER: openai\nGOOSE_MODEL: {self.models[0]}\n")

    def write(self, path, content):
        return tool("write", {"path": str(path), "content": content})

    def edit(self, path, old, new):
        return tool("edit", {"path": str(path), "before": old, "after": new})

    def shell(self, command, **options):
        return tool("shell", {"command": command} | options)

    def subagent(self, prompt):
        return tool("delegate", {"instructions": prompt})


class Kimi(AcpRig):
    name = pin = "kimi"
    models = wire_models = ("m1", "m2")
    asks_before_edits_in_git = False

    def configure(self):
        self.use_newer_node()
        self.environment |= {
            "KIMI_DISABLE_TELEMETRY": "1",
            "KIMI_CODE_NO_AUTO_UPDATE": "1",
            "KIMI_CODE_MODEL_CATALOG_REFRESH_ON_START": "0",
        }
        shared = 'provider = "scripted", max_context_size = 100000, capabilities = ["tool_use", "image_in"]'
        models = "\n".join(f'models.{name} = {{model = "{name}", {shared}}}' for name in self.models)
        self.write_config(
            ".kimi-code/config.toml",
            f"""
            default_model = "{self.models[0]}"
            providers.scripted = {{type = "openai", base_url = "{self.model.url}/v1", api_key = "made-up-key"}}
            {models}
            """,
        )

    def write(self, path, content):
        return tool("Write", {"path": str(path), "content": content})

    def edit(self, path, old, new):
        return tool("Edit", {"path": str(path), "old_string": old, "new_string": new})

    def read(self, path):
        return tool("Read", {"path": str(path)})

    def shell(self, command, **options):
        return tool("Bash", {"command": command} | options)


class Pi(AcpRig):
    name = pin = "pi"
    models = ("scripted/m1", "scripted/m2")
    wire_models = ("m1", "m2")

    def configure(self):
        self.use_newer_node()
        # The adapter asks npm for pi's newest version.
        self.environment |= {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "npm_config_offline": "true"}
        models = [{"id": "m1", "input": ["text", "image"]}, {"id": "m2", "reasoning": True}]
        provider = {"baseUrl": f"{self.model.url}/v1", "api": "openai-completions", "apiKey": "made-up-key"}
        settings = {"defaultProvider": "scripted", "defaultModel": "m1", "enableInstallTelemetry": False}
        self.write_config(
            ".pi/agent/models.json", json.dumps({"providers": {"scripted": provider | {"models": models}}})
        )
        self.write_config(".pi/agent/settings.json", json.dumps(settings))

    def write(self, path, content):
        return tool("write", {"path": str(path), "content": content})

    def edit(self, path, old, new):
        return tool("edit", {"path": str(path), "edits": [{"oldText": old, "newText": new}]})

    def read(self, path):
        return tool("read", {"path": str(path)})

    def shell(self, command, **options):
        return tool("bash", {"command": command} | options)
