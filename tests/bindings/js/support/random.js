export const product = (sizes) => sizes.reduce((a, b) => a * b, 1);
export const range = (count) => Array.from({ length: count }, (_, i) => i);

export class Random {
  constructor(seed) {
    this.state = BigInt(seed);
  }
  between(low, high) {
    this.state = BigInt.asUintN(64, this.state * 6364136223846793005n + 1442695040888963407n);
    return low + (Number(this.state >> 33n) % (high - low + 1));
  }
  oneIn(count) {
    return this.between(1, count) === 1;
  }
  pick(choices) {
    return choices[this.between(0, choices.length - 1)];
  }
  sizes(count, most) {
    return range(count).map(() => this.between(1, most));
  }
  permutation(count) {
    const left = range(count);
    return range(count).map(() => left.splice(this.between(0, left.length - 1), 1)[0]);
  }
  /** One or more different axes, but no more than `most`. */
  axes(rank, most) {
    return this.permutation(rank).slice(0, this.between(1, most));
  }
  /** The same axis, counted from either end. */
  spelling(axis, rank) {
    return this.pick([axis, axis - rank]);
  }
  /** Seldom 1, unless there is no other. */
  divisor(size) {
    const divisors = range(size + 1).filter((d) => d > 1 && size % d === 0);
    return divisors.length === 0 || this.oneIn(8) ? 1 : this.pick(divisors.slice(0, 4));
  }
  /** `count` numbers whose product divides `size`. */
  factors(size, count) {
    const found = [];
    while (found.length < count) found.push(this.divisor(size / product(found)));
    return this.permutation(count).map((i) => found[i]);
  }
}
