"""The agents that speak ACP. Each starts in its own default mode: making it ask is our job."""

import json
import os
import re

from signoff.agents.adapters import make_agent
from signoff.agents.catalogue import CATALOGUE, custom_spec
from tests.fakes.scripted_model import Step, tool
from tests.real_agents.install import NEWER_NODE
from tests.real_agents.opencode_rigs import OpenCode1, OpenCode2
from tests.real_agents.rig import Rig


class AcpRig(Rig):
    takes_reasons = False

    @property
    def spec(self):
        return CATALOGUE[self.name]

    def make_agent(self):
        return make_agent(self.spec, self.environment, self.data)

    def told_of(self, ending):
        """The path in the home folder that the model was last told of, by a pattern for its end."""
        return re.findall(rf"{re.escape(str(self.home))}/[\w./-]*/{ending}", json.dumps(self.model.requests[-1].body))[
            -1
        ]

    def write_config(self, name, content):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(content)

    def use_newer_node(self):
        self.environment["PATH"] = os.pathsep.join([str(NEWER_NODE / "bin"), self.environment["PATH"]])


class OpenCodeOverAcp(AcpRig):
    deny_ends_turn = True

    @property
    def spec(self):
        return custom_spec(self.name, [str(self.program), "acp"])


class OpenCode2Acp(OpenCodeOverAcp, OpenCode2):
    name = "opencode2-acp"


class OpenCode1Acp(OpenCodeOverAcp, OpenCode1):
    name = "opencode1-acp"


class Codex(AcpRig):
    name = pin = "codex"
    models = wire_models = ("gpt-5.5", "gpt-5.6-terra")
    deny_ends_turn = True

    def configure(self):
        self.environment["SCRIPTED_KEY"] = "made-up-key"
        self.write_config(
            ".codex/config.toml",
            f"""
            model = "{self.models[0]}"
            model_provider = "scripted"
            check_for_update_on_startup = false
            analytics.enabled = false
            features.plugins = false
            [model_providers.scripted]
            name = "Scripted"
            base_url = "{self.model.url}/v1"
            wire_api = "responses"
            env_key = "SCRIPTED_KEY"
            request_max_retries = 0
            stream_max_retries = 0
            """,
        )

    def patch(self, body):
        return tool("apply_patch", f"*** Begin Patch\n{body}*** End Patch\n")

    def write(self, path, content):
        return self.patch(f"*** Add File: {path}\n{_marked('+', content)}")

    def edit(self, path, old, new):
        return self.patch(f"*** Update File: {path}\n@@\n{_marked('-', old)}{_marked('+', new)}")

    def shell(self, command, **options):
        # Without this it runs the command unasked, in its read-only sandbox.
        escalated = {"sandbox_permissions": "require_escalated", "justification": "The job needs it"}
        return tool("exec_command", {"cmd": command} | escalated | options)

    def propose(self, plan):
        """The steps with which the model ends its planning. The model must have been called in the planning mode."""
        return [Step(f"<proposed_plan>\n{plan}\n</proposed_plan>\n")]


class Claude(AcpRig):
    name = pin = "claude"
    models = ("default", "sonnet")
    wire_models = ("claude-opus-5-5", "claude-sonnet-5-5")
    repeats_refused_calls = True

    def configure(self):
        self.use_newer_node()
        self.environment |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "made-up-key",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            # Its request for a suggestion would take a step of the script.
            "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false",
        }

    def write(self, path, content):
        return tool("Write", {"file_path": str(path), "content": content})

    def edit(self, path, old, new):
        return tool("Edit", {"file_path": str(path), "old_string": old, "new_string": new})

    def read(self, path):
        return tool("Read", {"file_path": str(path)})

    def shell(self, command, **options):
        return tool("Bash", {"command": command, "description": "A part of the job"} | options)

    def propose(self, plan):
        return [self.write(self.told_of(r"plans/[\w-]+\.md"), plan), tool("ExitPlanMode", {})]


class Gemini(AcpRig):
    name = pin = "gemini"
    models = wire_models = ("gemini-2.5-pro", "gemini-3.8-flash")

    def configure(self):
        self.environment |= {
            "GEMINI_API_KEY": "made-up-key",
            "GEMINI_MODEL": self.models[0],
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
        }
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        self.write_config(".gemini/settings.json", json.dumps(settings))

    def write(self, path, content):
        return tool("write_file", {"file_path": str(path), "content": content})

    def edit(self, path, old, new):
        return tool("replace", {"file_path": str(path), "old_string": old, "new_string": new, "instruction": "Edit"})

    def read(self, path):
        return tool("read_file", {"file_path": str(path)})

    def shell(self, command, **options):
        return tool("run_shell_command", {"command": command} | options)

    def propose(self, plan):
        return [self.write(self.told_of("plans") + "/p.md", plan), tool("exit_plan_mode", {"plan_filename": "p.md"})]


class Vibe(AcpRig):
    name = pin = "vibe"
    models = wire_models = ("m1", "m2")

    def configure(self):
        self.environment["SCRIPTED_KEY"] = "made-up-key"
        models = ", ".join(
            f'{{name = "{name}", alias = "{name}", provider = "scripted", supports_images = true}}'
            for name in self.models
        )
        self.write_config(
            ".vibe/config.toml",
            f"""
            active_model = "{self.models[0]}"
            enable_telemetry = false
            enable_update_checks = false
            providers = [{{name = "scripted", api_base = "{self.model.url}/v1", api_key_env_var = "SCRIPTED_KEY"}}]
            models = [{models}]
            """,
        )

    def write(self, path, content):
        return tool("write_file", {"path": str(path), "content": content})

    def edit(self, path, old, new):
        return tool("edit", {"file_path": str(path), "old_string": old, "new_string": new})

    def read(self, path):
        return tool("read_file", {"path": str(path)})

    def shell(self, command):
        return tool("bash", {"command": command})


def _marked(sign, text):
    return "".join(f"{sign}{line}\n" for line in text.splitlines())
