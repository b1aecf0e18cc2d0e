import { expect, test } from "vitest";
import { Address } from "../../src/client/address.ts";

test.each([
  ["http://127.0.0.1:8000", "http://127.0.0.1:8000/tasks"],
  ["localhost:8000", "http://localhost:8000/tasks"],
  ["https://gym.test/a/b/", "https://gym.test/a/b/tasks"],
  ["wss://gym.test/a/ws", "https://gym.test/a/tasks"],
  ["http://gym.test/news?token=t#top", "http://gym.test/news/tasks?token=t"],
])("%s", (url, route) => {
  expect(new Address(url).route("/tasks").href).toBe(route);
});

test.each(["", "ftp://gym.test", "http://", "two words"])("%j is refused", (url) => {
  expect(() => new Address(url)).toThrow(/^url: expected an http/);
});
