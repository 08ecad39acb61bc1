import shutil
import sys

import pytest

from signoff.boundary.copies import mark
from signoff.core.path_map import PathMap

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="The sandbox is for Linux")


def marked_copy(project, copy):
    shutil.copytree(project, copy, symlinks=True)
    mark(paths := PathMap(str(project), str(copy)))
    return paths
