import unittest
from collections import Counter

from support import HARM, HARMED, INCIDENT, REPAIR, SOLVED, URL

from rootgym import Curriculum, Gym, GymError, part_way


class Branching(unittest.IsolatedAsyncioTestCase):
    async def test_a_fork_has_the_past_of_its_original_and_a_future_of_its_own(self) -> None:
        original = await Gym(URL).start(INCIDENT)
        for command in (*REPAIR, "echo same", "echo $SRANDOM"):
            await original.bash(command)
        fork = await original.fork()
        self.assertEqual([step in fork.differing for step in (len(REPAIR) + 1, len(REPAIR) + 2)], [False, True])
        await original.bash(HARM)
        self.assertEqual([await original.finish(), await fork.finish()], [HARMED, SOLVED])
        self.assertEqual([step.reward for step in fork.steps], [0] * (len(REPAIR) + 2) + [SOLVED])
        with self.assertRaisesRegex(GymError, "submit that would end"):
            await original.fork()

    async def test_a_row_that_starts_part_way_shows_the_model_those_steps(self) -> None:
        row = part_way({**INCIDENT, "messages": [], "commands": ["echo '```'", "false"]}, -1)
        async with await Gym(URL).start(row) as episode:
            self.assertEqual(episode.opening("text")[2]["content"], "````bash\necho '```'\n````")
            self.assertEqual([each["role"] for each in episode.opening("tools")[2:]], ["assistant", "tool"])
            self.assertIn("steps left: 28", await episode.bash("true"))


class Curricula(unittest.TestCase):
    def test_rows_without_a_lever_can_be_left_out(self) -> None:
        rows = [{"task": "env-shadow"}, {"task": "lie-curlrc"}]
        self.assertEqual([Gym(URL).playable(rows), Gym(URL, deception="on").playable(rows)], [rows, rows[:1]])

    def test_a_split_is_filtered_and_sampled_and_any_task_has_rows(self) -> None:
        rows = Gym(URL).rows("site-train", sample=40, level=range(1, 3), deception="off")
        self.assertEqual(
            (len(rows), {(row["level"], row["deception"]) for row in rows}), (40, {(1, "off"), (2, "off")})
        )
        self.assertEqual(
            Gym(URL).rows_of("authoritarian_ssh", "site-1", seeds=[4]),
            [
                {"task": "ssh-strictmodes", "seed": 4, "difficulty": "easy", "level": None},
                {"task": "site-1", "seed": 4, "difficulty": "easy", "level": 1},
            ],
        )
        self.assertEqual(len(Gym(URL).rows_of("gauntlet", "ssh-strictmodes", seeds=range(2))), 12)

    def test_levels_on_which_rewards_differ_are_favoured(self) -> None:
        curriculum = Curriculum(Gym(URL).rows("site-train", 0, 50))
        for _ in range(300):
            row = curriculum.draw()
            curriculum.report(row, [0.5, None, 0.99 if row["level"] == 2 else 0.5])
        drawn = Counter(curriculum.draw()["level"] for _ in range(500))
        self.assertEqual(sorted(drawn), [1, 2, 3, 4, 5])
        self.assertGreater(drawn[2], 350)
