"""Add one to a count that lives in an actor's memory. The actor outlives this script, so each run counts on."""

import ray


@ray.remote(num_cpus=0.1)  # asking for some CPU keeps it off a head that has none
class Counter:
    def __init__(self) -> None:
        self.count = 0

    def add(self) -> int:
        self.count += 1
        return self.count


ray.init(namespace="examples")
counter = Counter.options(name="counter", lifetime="detached", get_if_exists=True).remote()
print(f"the count is {ray.get(counter.add.remote())}")
