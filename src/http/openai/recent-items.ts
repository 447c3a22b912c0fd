const MOST_CHARACTERS = 16 * 2 ** 20;

/**
 * The newest output items, in memory. Unless told `store: false`, the Vercel AI SDK hands an earlier reply back as
 * nothing but its id. The ids are random, so only the client that was given an item can name it.
 */
export class RecentItems {
  /** Least recently used first. */
  readonly #items = new Map<string, string>();
  #characters = 0;

  constructor(private readonly mostCharacters = MOST_CHARACTERS) {}

  add(item: { id: string }): void {
    const json = JSON.stringify(item);
    this.#items.set(item.id, json);
    this.#characters += json.length;
    for (const [id, oldest] of this.#items) {
      if (this.#characters <= this.mostCharacters) break;
      this.#items.delete(id);
      this.#characters -= oldest.length;
    }
  }

  get(id: string): unknown {
    const json = this.#items.get(id);
    if (json === undefined) return undefined;
    this.#items.delete(id);
    this.#items.set(id, json);
    return JSON.parse(json);
  }
}
