// Waits inside lodash, from npm.
//
// It takes {"seconds": n}. It pauses for n in each of three calls that `sortBy`
// makes, and then for n more in `debounce`'s own timer. It gives
// {"sorted": ["fig", "pear", "banana"], "debounced": "last"}.

import { pause } from "hibernal";
import { debounce, sortBy } from "lodash-es";

export async function run({ seconds }) {
  const sorted = sortBy(["banana", "fig", "pear"], (fruit) => {
    pause(seconds * 1000).waitSync();
    return fruit.length;
  });
  const debounced = await new Promise((resolve) => {
    const settle = debounce(resolve, seconds * 1000);
    settle("first");
    settle("last");
  });
  return { sorted, debounced };
}
