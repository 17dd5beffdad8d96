import { pause } from "hibernal";

export async function run(input: { name?: string } | null) {
  const name = input?.name ?? "world";
  const laps: number[] = [];
  for (const lap of [1, 2]) {
    // The run is saved here, with `name` and `laps`, and holds no memory until it wakes.
    await pause("1s");
    laps.push(lap);
  }
  return { greeting: `Hello, ${name}!`, laps };
}
