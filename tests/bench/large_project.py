"""A made-up project of any size, with names like those of a real one."""

import random

WORDS = """account api auth billing cache cart client components config core data errors events handlers index internal
layout models orders parser payment render reports router search server services session store test types user view
widgets""".split()  # noqa: SIM905
FILES_PER_FOLDER = 20


def fill(directory, files):
    """Returns the files' paths."""
    chance, paths = random.Random(1), []
    for number in range(files):
        if number % FILES_PER_FOLDER == 0:
            folder = directory.joinpath(f"pkg{number // 1000}", *chance.sample(WORDS, chance.randint(1, 4)))
            folder.mkdir(parents=True, exist_ok=True)
        first, second = chance.sample(WORDS, 2)
        paths.append(folder / f"{first}{second.title()}{number}.{chance.choice(['py', 'ts', 'tsx', 'md'])}")
        paths[-1].write_text(f"value = {number}\n")
    return paths
