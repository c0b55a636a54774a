/** The median time of each call, in milliseconds. They take turns, so all meet the same noise. */
export function medians(calls, { rounds, repeats = 1 }) {
  const times = calls.map(() => []);
  for (let round = -2; round < rounds; ++round) {
    calls.forEach((call, i) => {
      const start = performance.now();
      for (let repeat = 0; repeat < repeats; ++repeat) call();
      if (round >= 0) times[i].push((performance.now() - start) / repeats);
    });
  }
  return times.map((list) => list.sort((a, b) => a - b)[list.length >> 1]);
}

export function checkEqual(actual, expected) {
  if (actual.length !== expected.length || actual.some((value, i) => value !== expected[i])) {
    throw new Error('the results differ');
  }
}

export const brief = (number) => Number(number.toPrecision(3));
