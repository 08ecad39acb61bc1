"""The scripted ACP agent of `signoff --demo`. It runs in a directory that `project.prepare` has filled."""

import json
import os
from pathlib import Path

from signoff.agents.tour.peer import Json, Peer, Refusal
from signoff.agents.tour.steps import STEPS, TourStep, farewell
from signoff.agents.tour.tools import Stopped, TourTools

# Each model's name, and its pause between words.
_MODELS = {
    "steady": ("Scripted Steady", 0.015),
    "swift": ("Scripted Swift", 0.0),
    "thoughtful": ("Scripted Thoughtful", 0.03),
}
_TRIES = 2


class Tour:
    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._hands = TourTools(peer)
        self._model = "steady"
        self._step = 0
        self._tries = 0

    def initialize(self, params: Json) -> Json:
        return {
            "protocolVersion": 1,
            "agentInfo": {"name": "scripted-tour", "version": "1"},
            "agentCapabilities": {"sessionCapabilities": {"resume": {}}},
        }

    def new_session(self, params: Json) -> Json:
        self._peer.session_id = os.urandom(8).hex()
        self._save()
        return {"sessionId": self._peer.session_id, **self._options()}

    def resume(self, params: Json) -> Json:
        self._peer.session_id = params["sessionId"]
        try:
            self._step, self._tries, self._model = json.loads(self._bookmark.read_text())
        except (OSError, ValueError) as error:
            raise Refusal(-32002, f"The tour has lost its place: {error}") from error
        return self._options()

    def choose(self, params: Json) -> Json:
        if params["value"] not in _MODELS:
            raise Refusal(-32602, f"The tour's models are: {', '.join(_MODELS)}")
        self._model = params["value"]
        self._save()
        return self._options()

    def prompt(self, params: Json) -> Json:
        step = STEPS[self._step] if self._step < len(STEPS) else TourStep("Say goodbye", farewell)
        name, self._hands.pause = _MODELS[self._model]
        done, reason = True, "end_turn"
        try:
            if self._model == "thoughtful":
                self._hands.say(f"My script says what comes next: {step.title.lower()}.", "agent_thought_chunk")
            if self._step < len(STEPS):
                self._hands.say(f"### {self._step + 1} of {len(STEPS)}: {step.title}")
            done = step.play(self._hands, name)
        except Stopped:
            done, reason = step.stop_completes, "cancelled"
        except OSError as error:
            self._peer.say(f"The project is not as my script expects ({error}). Send anything to go on.")
        self._tries += 1
        if done or self._tries == _TRIES:
            self._step, self._tries = self._step + 1, 0
        self._save()
        return {"stopReason": reason}

    def _options(self) -> Json:
        models = [{"value": model, "name": name} for model, (name, _) in _MODELS.items()]
        option = {"id": "model", "name": "Model", "category": "model", "type": "select"}
        return {"configOptions": [{**option, "currentValue": self._model, "options": models}]}

    @property
    def _bookmark(self) -> Path:
        return Path(".tour", Path(self._peer.session_id).name)

    def _save(self) -> None:
        try:
            self._bookmark.parent.mkdir(exist_ok=True)
            self._bookmark.with_name("CACHEDIR.TAG").touch()  # so that the apply does not list it as skipped work
            self._bookmark.write_text(json.dumps([self._step, self._tries, self._model]))
        except OSError as error:
            raise Refusal(-32600, f"The tour cannot keep its place: {error}") from error


def main() -> None:
    peer = Peer()
    tour = Tour(peer)
    peer.serve(
        {
            "initialize": tour.initialize,
            "session/new": tour.new_session,
            "session/resume": tour.resume,
            "session/set_config_option": tour.choose,
            "session/prompt": tour.prompt,
        }
    )
    os._exit(0)  # a turn's thread may hold stdout


if __name__ == "__main__":
    main()
