"""One scripted reply, as the server-sent events of each of four model APIs."""

import json

PROMPT_TOKENS, REPLY_TOKENS = 1000, 100


class Dialect:
    """`opening`, then `reasoning` and `text` for each chunk, then `closing`. `whole` is the reply without streaming."""

    def __init__(self, step, number, model):
        self.step, self.number, self.model = step, number, model
        self.calls = [(f"call{number:04}{index}", call) for index, call in enumerate(step.calls)]

    def opening(self):
        return []

    def reasoning(self, chunk):
        return []


class ChatCompletions(Dialect):
    USAGE = {
        "prompt_tokens": PROMPT_TOKENS,
        "completion_tokens": REPLY_TOKENS,
        "total_tokens": PROMPT_TOKENS + REPLY_TOKENS,
    }

    def opening(self):
        return [self._delta({"role": "assistant", "content": ""})]

    def reasoning(self, chunk):
        return [self._delta({"reasoning_content": chunk})]

    def text(self, chunk):
        return [self._delta({"content": chunk})]

    def closing(self):
        calls = [self._delta({"tool_calls": [call]}) for call in self._calls()]
        return [*calls, self._delta({}, self._finish()) | {"usage": self.USAGE}, "[DONE]"]

    def whole(self):
        message = {"role": "assistant", "content": self.step.text, "tool_calls": self._calls() or None}
        choice = {"index": 0, "message": message, "finish_reason": self._finish()}
        return self._delta({}) | {"object": "chat.completion", "choices": [choice], "usage": self.USAGE}

    def _finish(self):
        return "tool_calls" if self.calls else "stop"

    def _calls(self):
        return [
            {
                "index": index,
                "id": call_id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
            }
            for index, (call_id, call) in enumerate(self.calls)
        ]

    def _delta(self, delta, finish=None):
        head = {"id": f"c{self.number}", "object": "chat.completion.chunk", "created": 1, "model": self.model}
        return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


class Messages(Dialect):
    """Anthropic's."""

    def __init__(self, step, number, model):
        super().__init__(step, number, model)
        self._index, self._kind = -1, None

    def opening(self):
        return [{"type": "message_start", "message": self.whole() | {"content": [], "stop_reason": None}}]

    def reasoning(self, chunk):
        return self._add({"type": "thinking", "thinking": ""}, {"type": "thinking_delta", "thinking": chunk})

    def text(self, chunk):
        return self._add({"type": "text", "text": ""}, {"type": "text_delta", "text": chunk})

    def closing(self):
        events = []
        for block in self._tool_blocks():
            arguments = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            events += self._stop() + self._add(block | {"input": {}}, arguments)
        end = {"delta": {"stop_reason": self.whole()["stop_reason"]}, "usage": {"output_tokens": REPLY_TOKENS}}
        return [*events, *self._stop(), {"type": "message_delta"} | end, {"type": "message_stop"}]

    def whole(self):
        return {
            "id": f"msg_{self.number}",
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": [{"type": "text", "text": self.step.text}] * bool(self.step.text) + self._tool_blocks(),
            "stop_reason": "tool_use" if self.calls else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": PROMPT_TOKENS, "output_tokens": REPLY_TOKENS},
        }

    def _tool_blocks(self):
        return [
            {"type": "tool_use", "id": f"toolu_{call_id}", "name": call.name, "input": call.arguments}
            for call_id, call in self.calls
        ]

    def _add(self, block, delta):
        events = []
        if self._kind != block["type"]:
            events += self._stop()
            self._index, self._kind = self._index + 1, block["type"]
            events.append({"type": "content_block_start", "index": self._index, "content_block": block})
        return [*events, {"type": "content_block_delta", "index": self._index, "delta": delta}]

    def _stop(self):
        was_open, self._kind = self._kind, None
        return [{"type": "content_block_stop", "index": self._index}] if was_open else []


class Responses(Dialect):
    """OpenAI's newer one. A call whose arguments are a string is a free-form tool, such as `apply_patch`."""

    def opening(self):
        events = [{"type": "response.created", "response": {"id": f"resp_{self.number}"}}]
        if self.step.reasoning:
            summary = [{"type": "summary_text", "text": self.step.reasoning}]
            item = {"type": "reasoning", "id": f"rs_{self.number}", "summary": summary}
            events.append({"type": "response.output_item.done", "output_index": 0, "item": item})
        if self.step.text:
            item = self._message() | {"content": []}
            events.append({"type": "response.output_item.added", "output_index": 0, "item": item})
        return events

    def text(self, chunk):
        place = {"item_id": f"msg_{self.number}", "output_index": 0, "content_index": 0}
        return [{"type": "response.output_text.delta", "delta": chunk} | place]

    def closing(self):
        whole = self.whole()
        done = [
            {"type": "response.output_item.done", "output_index": index, "item": item}
            for index, item in enumerate(whole["output"])
        ]
        return [*done, {"type": "response.completed", "response": whole}]

    def whole(self):
        items = [self._message()] * bool(self.step.text)
        for call_id, call in self.calls:
            item = {"id": f"item_{call_id}", "call_id": call_id, "name": call.name}
            item |= {"namespace": call.namespace} if call.namespace else {}
            if isinstance(call.arguments, str):
                items.append(item | {"type": "custom_tool_call", "input": call.arguments})
            else:
                items.append(item | {"type": "function_call", "arguments": json.dumps(call.arguments)})
        usage = {"input_tokens": PROMPT_TOKENS, "output_tokens": REPLY_TOKENS}
        usage["total_tokens"] = sum(usage.values())
        return {"id": f"resp_{self.number}", "status": "completed", "output": items, "usage": usage}

    def _message(self):
        content = [{"type": "output_text", "text": self.step.text}]
        return {"type": "message", "id": f"msg_{self.number}", "role": "assistant", "content": content}


class Gemini(Dialect):
    def reasoning(self, chunk):
        return [self._candidate([{"text": chunk, "thought": True}])]

    def text(self, chunk):
        return [self._candidate([{"text": chunk}])]

    def closing(self):
        return [self._last("")]

    def whole(self):
        return self._last(self.step.text)

    def _last(self, text):
        calls = [{"functionCall": {"name": call.name, "args": call.arguments}} for _, call in self.calls]
        usage = {"promptTokenCount": PROMPT_TOKENS, "candidatesTokenCount": REPLY_TOKENS}
        usage["totalTokenCount"] = sum(usage.values())
        return self._candidate(calls or [{"text": text}], finishReason="STOP") | {"usageMetadata": usage}

    def _candidate(self, parts, **extra):
        return {"candidates": [{"content": {"role": "model", "parts": parts}, "index": 0} | extra]}


BY_PATH_ENDING = {
    "/chat/completions": ChatCompletions,
    "/messages": Messages,
    "/responses": Responses,
    "enerateContent": Gemini,
}
