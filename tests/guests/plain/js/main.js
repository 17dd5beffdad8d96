// A step with no SDK.
//
// {"seconds": n} sleeps for n, then for 3n, n and 2n at once. It gives
// {"random": number, "uuid": text, "wall": seconds, "monotonic": seconds,
// "first": 1, "order": [1, 2, 3]}, where the times cover the first sleep only.
//
// {"compute": rounds} gives {"checksum": integer}.

const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

const fibonacci = (n) => (n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2));

function compute(rounds) {
  let seed = 1;
  let checksum = 0;
  for (let round = 0; round < rounds; round++) {
    const items = Array.from({ length: 200 }, () => {
      seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
      return { name: `item-${seed % 97}`, score: seed };
    });
    const text = JSON.stringify(items.sort((a, b) => a.score - b.score));
    const names = new Map();
    for (const name of text.match(/item-\d+/g)) names.set(name, (names.get(name) ?? 0) + 1);
    const total = JSON.parse(text).reduce(
      (sum, item) => sum + item.score * names.get(item.name),
      0,
    );
    checksum = (checksum * 31 + total + fibonacci(14)) % 2 ** 32;
  }
  return checksum;
}

async function wakeOrder(unit) {
  const order = [];
  const sleepers = [3, 1, 2].map(async (units) => {
    await sleep(units * unit);
    order.push(units);
    return units;
  });
  const first = await Promise.race(sleepers);
  await Promise.all(sleepers);
  return { first, order };
}

export async function run(input) {
  if ("compute" in input) return { checksum: compute(input.compute) };
  const drawn = { random: Math.random(), uuid: crypto.randomUUID() };
  const [wall, monotonic] = [Date.now(), performance.now()];
  await sleep(input.seconds);
  return {
    ...drawn,
    wall: (Date.now() - wall) / 1000,
    monotonic: (performance.now() - monotonic) / 1000,
    ...(await wakeOrder(input.seconds)),
  };
}
