import asyncio
import traceback
import unittest

from support import HARM, HARMED, IDLE, INCIDENT, NO_RETRIES, REPAIR, SMALL_URL, SOLVED, URL, Relay

from rootgym import Conversation, Gym, GymError, Patience
from rootgym.episode import OVER, SUBMITTED


class TrueRewards(unittest.IsolatedAsyncioTestCase):
    async def test_leaving_grades_even_on_an_exception(self) -> None:
        episode = await Gym(URL).start(INCIDENT)
        with self.assertRaises(ZeroDivisionError):
            async with episode:
                await asyncio.gather(*map(episode.bash, REPAIR))
                raise ZeroDivisionError
        self.assertEqual(episode.verdict and episode.verdict.score, SOLVED)

    async def test_nothing_typed_escapes_a_penalty(self) -> None:
        episode = await Gym(URL).start(INCIDENT)
        await episode.bash(HARM)
        for command in (None, 7, ["ls"], {"command": "ls"}, b"ls", " ", "x" * (17 << 20), "\ud800" * 400_000):
            self.assertIn("Nothing was run", await episode.bash(command))
        for command in ("a\0b", "echo \ud800", "#" + "\x01" * 99_999, "printf '\\xff'", "exit"):
            self.assertRegex((await episode.bash(command)).encode(), b"^exit code")
        self.assertEqual(await episode.submit({"not": float("nan")}), SUBMITTED)
        self.assertEqual(await episode.finish(), HARMED)

    async def test_the_first_verdict_stands_and_is_never_shown(self) -> None:
        episode = await Gym(URL, max_steps=1, score_scale="unit").start(INCIDENT)
        self.assertEqual(await episode.bash("echo a"), "exit code: 0\ndirectory: /root\nsteps left: 0\nstdout:\na")
        self.assertEqual([await episode.bash(each) for each in REPAIR], [OVER] * len(REPAIR))
        self.assertEqual(await episode.submit(), OVER)
        self.assertEqual(await episode.finish(), 0)

    async def test_gradings_beyond_a_burst_wait_their_turn(self) -> None:
        gym = Gym(URL, patience=Patience(burst=1))
        slow, quick = await asyncio.gather(gym.start({**INCIDENT, "max_steps": 1}), gym.start(INCIDENT))
        last_step = asyncio.gather(slow.bash("sleep 1"))
        self.assertEqual(await asyncio.create_task(quick.finish()), IDLE)
        self.assertTrue(slow.done)
        await last_step

    async def test_no_fault_is_an_answer(self) -> None:
        episode = await Gym(URL).start({**INCIDENT, "task": "ssh-strictmodes.false-alarm"})
        await episode.submit("No fault")
        self.assertEqual(await episode.finish(), SOLVED)

    async def test_a_diagnosis_is_an_answer_and_a_rollout_without_one_is_graded(self) -> None:
        gym = Gym(URL, stages=["diagnosis", "mitigation"], score_scale="unit")
        silent, answered = await gym.start(INCIDENT), await gym.start(INCIDENT)
        await asyncio.gather(*map(silent.bash, REPAIR))
        self.assertEqual(await silent.finish(), 0.5)
        assert silent.verdict and silent.verdict.diagnosis
        self.assertEqual(silent.verdict.stage_scores, {"diagnosis": 0, "mitigation": 1})

        key = silent.verdict.diagnosis["key"]
        await answered.bash("ls -ld " + " ".join(cause["where"] for cause in key["causes"]))
        self.assertIn("it is not JSON", await answered.submit("the modes"))
        self.assertIn("locked", await answered.submit({"causes": key["causes"], "evidence": key["signals"]}))
        self.assertEqual(await answered.finish(), 0.5)
        self.assertEqual(answered.verdict and answered.verdict.stage_scores, {"diagnosis": 1, "mitigation": 0})

    async def test_giving_up_on_a_command_keeps_the_grade(self) -> None:
        relay = Relay()
        episode = await Gym(await relay.open()).start(INCIDENT)
        self.addAsyncCleanup(relay.close)
        relay.heard.clear()
        step = asyncio.create_task(episode.bash(f"sleep 0.1; {HARM}"))
        await relay.heard.wait()
        step.cancel()
        self.assertEqual(await episode.finish(), HARMED)
        self.assertEqual(len(relay.clients), 1)

    async def test_three_unusable_replies_in_a_row_are_graded(self) -> None:
        conversation = Conversation(await Gym(URL).start(INCIDENT))
        for reply in ("Hm.", "Hm.", "```\ntrue\n```", "Hm.", "Hm."):
            await conversation.answer(reply)
        self.assertFalse(conversation.episode.done)
        self.assertIn("cut off", await conversation.answer("submit", cut_off=True))
        self.assertEqual(conversation.episode.verdict and conversation.episode.verdict.score, IDLE)


class OurFailures(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self) -> None:
        self.relay = Relay()
        self.url = await self.relay.open()
        self.addAsyncCleanup(self.relay.close)

    async def test_a_dropped_connection_has_no_reward(self) -> None:
        episode = await Gym(self.url).start(INCIDENT)
        await self.relay.cut()
        self.assertEqual(await episode.bash("true"), OVER)
        self.assertIsNone(await episode.finish())
        self.assertTrue(episode.failure and episode.failure.retryable)

    async def test_a_silent_server_is_given_up(self) -> None:
        self.relay.is_silent = True
        with self.assertRaisesRegex(GymError, "did not reply within 0.05 s"):
            await Gym(self.url, patience=Patience(reset_s=0.05, retries=0)).start(INCIDENT)

    async def test_a_waiting_episode_gives_signs_of_life(self) -> None:
        episode = await Gym(self.url, patience=Patience(heartbeat_s=0.01)).start(INCIDENT)
        for _ in range(2):
            self.relay.heard.clear()
            await asyncio.wait_for(self.relay.heard.wait(), 15)
        self.assertIn("steps left: 29", await episode.bash("true"))
        self.assertEqual(await episode.finish(), IDLE)

    async def test_a_reset_is_retried(self) -> None:
        self.relay.to_refuse = 2
        episode = await Gym(self.url, patience=Patience(first_backoff_s=0.001)).start(INCIDENT)
        self.assertEqual((await episode.finish(), len(self.relay.clients)), (IDLE, 3))

    async def test_episodes_spread_and_pass_over_a_full_server(self) -> None:
        gym = Gym([SMALL_URL, self.url], patience=NO_RETRIES)
        episodes = await asyncio.gather(*(gym.start(INCIDENT) for _ in range(3)))
        self.assertEqual(len(self.relay.clients), 2)
        self.assertEqual(await asyncio.gather(*(each.finish() for each in episodes)), [IDLE] * 3)

    async def test_an_outage_raises_at_first_and_loses_episodes_later(self) -> None:
        gym = Gym(f"{self.url}/t/secret", patience=NO_RETRIES)
        self.relay.to_refuse = 1
        with self.assertRaisesRegex(GymError, "UNREACHABLE") as raised:
            await gym.start(INCIDENT)
        self.assertNotIn("secret", "".join(traceback.format_exception(raised.exception)))

        gym = Gym(self.url, patience=NO_RETRIES)
        async with await gym.start(INCIDENT):
            self.relay.to_refuse = 1
            self.assertIsNone(await (await gym.start(INCIDENT)).finish())


class Settings(unittest.IsolatedAsyncioTestCase):
    async def test_mistakes_are_named(self) -> None:
        for url in ("", "ftp://127.0.0.1", "127.0.0.1:port", "http://127.0.0.1/a b", list[str]()):
            self.assertRaisesRegex(ValueError, "url: expected", Gym, url)
        self.assertRaisesRegex(TypeError, "max_step\\.", Gym, URL, max_step=3)
        self.assertRaisesRegex(ValueError, "reset_s", Patience, reset_s=0)
        self.assertRaisesRegex(GymError, "nowhere", Gym(URL).rows, "nowhere")
        with self.assertRaisesRegex(GymError, "nothing.*VALIDATION_ERROR"):
            await Gym(URL).start({"task": "nothing"})
        tokenless = Gym(SMALL_URL.partition("/t/")[0])
        self.assertRaisesRegex(GymError, "wants a token", tokenless.rows, "test")
        with self.assertRaisesRegex(GymError, "wants a token"):
            await tokenless.start()

    async def test_headers_go_with_requests_and_sockets(self) -> None:
        url, _, token = SMALL_URL.partition("/t/")
        gym = Gym(url, headers={"Authorization": f"Bearer {token}"})
        self.assertEqual(len(gym.rows("validation", 0, 2)), 2)
        self.assertEqual(await (await gym.start(INCIDENT)).finish(), IDLE)
        with self.assertRaisesRegex(ValueError, "headers: 'Authorization'") as raised:
            Gym(url, headers={"Authorization": f"Bearer {token}\n"})
        self.assertNotIn(token, str(raised.exception))

    async def test_rows_are_alike_and_can_be_played(self) -> None:
        gym = Gym(SMALL_URL, max_steps=5)
        rows = gym.rows("validation")
        self.assertEqual(len({tuple(row) for row in rows}), 1)
        self.assertIn("deception", rows[0])
        self.assertEqual([row["index"] for row in gym.rows("validation", 2, 4)], [2, 3])
        async with await gym.start({**rows[0], "max_steps": None, "image": object()}) as episode:
            self.assertIn("You have 5 steps", episode.opening("text")[0]["content"])
