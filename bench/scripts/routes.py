"""Objects, dicts, a heap and strings: finds routes across a map and counts their turns."""

import heapq
import sys

SIDE = 40
STEPS = {"north": (0, -1), "south": (0, 1), "west": (-1, 0), "east": (1, 0)}


class Terrain:
    def __init__(self, seed: int) -> None:
        self.costs = {(x, y): (x * 7919 + y * y * 104729 + seed * x * y) % 9 + 1
                      for x in range(SIDE) for y in range(SIDE)}

    def neighbours(self, x: int, y: int) -> list[tuple[str, tuple[int, int]]]:
        return [(name, (x + dx, y + dy)) for name, (dx, dy) in STEPS.items()
                if (x + dx, y + dy) in self.costs]

    def routes(self) -> dict[tuple[int, int], str]:
        found: dict[tuple[int, int], str] = {}
        queue = [(0, (0, 0), "start")]
        while queue:
            cost, place, route = heapq.heappop(queue)
            if place not in found:
                found[place] = route
                for name, there in self.neighbours(*place):
                    heapq.heappush(queue, (cost + self.costs[there], there, f"{route} {name}"))
        return found


def main(percent: int) -> None:
    checksum = 0
    for seed in range((3 * percent + 99) // 100):
        for route in sorted(Terrain(seed).routes().values()):
            words = route.split()[-8:]
            turns = sum(before != after for before, after in zip(words, words[1:]))
            checksum = (checksum * 31 + turns + len(route)) % 1000000007
    print(checksum)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
