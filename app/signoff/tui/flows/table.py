"""Which flow carries out which command. Imported on first use, with all the dialogs."""

from collections.abc import Awaitable, Callable, Mapping

from signoff.tui.flows import agents, clipboard, guide, models, prompt, review, rules, sessions, shell, tabs, trouble
from signoff.tui.tab import Tab

FLOWS: Mapping[str, Callable[[Tab, str], Awaitable[object]]] = {
    "agent": agents.change_agent,
    "attach_shell": shell.attach,
    "close": tabs.close,
    "compact": models.compact,
    "copy": clipboard.copy_reply,
    "copy_text": clipboard.copy,
    "details": sessions.details,
    "diff": review.diff,
    "editor": prompt.edit_draft,
    "export": sessions.export,
    "first_run": agents.first_run,
    "grow_shell": shell.grow,
    "help": guide.show_help,
    "hide_shell": shell.hide,
    "jobs": trouble.jobs,
    "login": trouble.login,
    "mode": models.pick_mode,
    "model": models.pick_model,
    "new": tabs.new,
    "new_worktree": tabs.new_worktree,
    "next_card": tabs.next_card,
    "next_tab": tabs.next_tab,
    "palette": guide.palette,
    "previous_tab": tabs.previous_tab,
    "queue": prompt.edit_queue,
    "quit": tabs.quit_signoff,
    "redo": review.redo,
    "remedy": trouble.remedy,
    "rename": sessions.rename,
    "restart": trouble.restart,
    "retry": trouble.retry,
    "rules": rules.list_rules,
    "send_shell_key": shell.send_own_key,
    "sessions": sessions.browse,
    "shrink_shell": shell.shrink,
    "theme": guide.theme,
    "undo": review.undo,
    "untrust": rules.untrust,
    "zoom_shell": shell.zoom,
}
