"""The Ray helper on a local cluster of two nodes."""

import asyncio
import json
import os
import time
import unittest
from collections.abc import Mapping, Sequence
from urllib.request import urlopen

import ray
from ray.cluster_utils import Cluster
from support import INCIDENT, NO_RETRIES, REPAIR, SOLVED

from rootgym import Gym, GymError
from rootgym.ray import servers

COMMAND: list[str] = json.loads(os.environ["TEST_GYM"])["command"]
SITE = json.loads(os.environ["TEST_GYM"])["site"]


async def repair(
    gym: Gym, count: int, row: Mapping[str, object] = INCIDENT, commands: Sequence[str] = REPAIR
) -> list[float | None]:
    episodes = await asyncio.gather(*(gym.start(row) for _ in range(count)))
    await asyncio.gather(*(episode.bash(command) for episode in episodes for command in commands))
    return await asyncio.gather(*(episode.finish() for episode in episodes))


class OnRay(unittest.TestCase):
    def setUp(self) -> None:
        self.cluster = Cluster()
        self.addCleanup(self.cluster.shutdown)
        small = {"num_cpus": 0, "node_ip_address": "127.0.0.1", "object_store_memory": 80 << 20}
        self.cluster.add_node(include_dashboard=False, **small)
        self.worker = self.cluster.add_node(resources={"machines": 1}, **small)
        ray.init(self.cluster.address)
        self.addCleanup(ray.shutdown)

    def assert_stops(self, url: str) -> None:
        with self.assertRaisesRegex(GymError, "UNREACHABLE"):
            for _ in range(300):
                Gym(url, patience=NO_RETRIES).rows("test", 0, 1)
                time.sleep(0.1)

    def assert_each_solved(self, urls: list[str], count: int) -> None:
        for url in urls:
            with urlopen(f"{url}/metrics", timeout=30) as metrics:
                self.assertIn(f'rootgym_episodes_total{{outcome="solved"}} {count}', metrics.read().decode())

    def test_sites_spread_over_the_nodes(self) -> None:
        with servers(command=COMMAND) as urls:
            self.assertEqual(asyncio.run(repair(Gym(urls), 4, SITE["row"], SITE["repair"])), [SOLVED] * 4)
            self.assert_each_solved(urls, 2)

    def test_servers_come_and_go_with_their_nodes(self) -> None:
        with servers(command=COMMAND) as urls:
            self.assertEqual(len(set(urls)), 2)
            self.assertEqual(asyncio.run(repair(Gym(urls), 8)), [SOLVED] * 8)
            self.assert_each_solved(urls, 4)
        for url in urls:
            self.assert_stops(url)

        with self.assertRaisesRegex(RuntimeError, "serve ended with 1"), servers("--no-such-flag", command=COMMAND):
            self.fail("It started.")

        with servers(command=COMMAND, resource="machines") as [url]:
            self.cluster.remove_node(self.worker, allow_graceful=False)
            self.assert_stops(url)


if __name__ == "__main__":
    unittest.main()
