"""A session's checkpoints, imported and made on first use, to keep the launch short."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from signoff.session.internal.notices import Notices

if TYPE_CHECKING:
    from signoff.workspace.checkpoints.service import Checkpoints


@dataclass(eq=False, repr=False)
class LazyCheckpoints:
    _folder: Path
    _data: Path
    _session_id: str
    _notices: Notices
    _made: "Checkpoints | None" = None

    def get(self) -> "Checkpoints":
        if self._made is None:
            from signoff.workspace.checkpoints.service import Checkpoints

            notices = self._notices
            self._made = Checkpoints(self._folder, self._data, self._session_id, notices.notify, notices.show_progress)
        return self._made

    async def close(self) -> None:
        if self._made:
            await self._made.close()
