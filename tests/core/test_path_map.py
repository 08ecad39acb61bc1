from posixpath import normpath

from hypothesis import given, settings
from hypothesis import strategies as st

from signoff.core.path_map import PathMap
from signoff.core.tools import FileChange, Footprint

PATHS = PathMap("/home/shop", "/home/data/a copy")
NAMES = st.sampled_from(["home", "shop", "shop2", "src", "a.py", "..", ".", "", "é\n"])
ANY_PATH = st.builds(
    lambda start, names: "/".join([start, *names]) or "/",
    st.sampled_from(["", "/", "/home", "/home/shop"]),
    st.lists(NAMES, max_size=6),
)
seeded = settings(derandomize=True, max_examples=100, deadline=None)


def plain(path):
    return "/" + normpath(path).lstrip("/")


@seeded
@given(ANY_PATH)
def test_a_path_moves_to_the_copy_exactly_if_it_ends_in_the_project(path):
    moved, end = PATHS.to_copy(path), plain(path)
    if f"{end}/".startswith("/home/shop/"):
        assert plain(moved) == PATHS.copy + end.removeprefix("/home/shop")
    else:
        assert moved == path
    assert plain(PATHS.to_project(moved)) == end
    assert PATHS.to_copy(moved) == moved


@seeded
@given(st.lists(ANY_PATH, min_size=5, max_size=5))
def test_every_path_of_a_footprint_moves_and_no_text_does(paths):
    def footprint(folder, read, old, new, named):
        changes = (FileChange(old, new_text=paths[0], moved_to=new),)
        return Footprint((f"rm {paths[0]}",), folder, (read,), changes, (named,), unplaced=(paths[1],))

    assert PATHS.footprint_to_copy(footprint(*paths)) == footprint(*map(PATHS.to_copy, paths))


def test_dots_that_may_follow_a_link_are_kept():
    assert PATHS.to_copy("/home/shop/link/../a") == "/home/data/a copy/link/../a"


def test_prose_names_the_project_and_spares_the_copys_neighbours():
    text = "See /home/data/a copy/a.py, in /home/data/a copy. Not /home/data/a copy2 or /x/home/data/a copy."
    assert (
        PATHS.text_to_project(text)
        == "See /home/shop/a.py, in /home/shop. Not /home/data/a copy2 or /x/home/data/a copy."
    )
