"""Count the words of the text files in this folder, with one Ray task for each file."""

from collections import Counter
from pathlib import Path

import ray


@ray.remote
def count_words(name: str) -> Counter[str]:
    return Counter(Path(name).read_text().split())  # runs on a worker, in its own copy of the folder


ray.init()
files = [path.name for path in Path().glob("*.txt")]
total = sum(ray.get([count_words.remote(name) for name in files]), Counter())
print(f"{total.total()} words in {len(files)} files; the commonest is {total.most_common(1)[0][0]!r}")
