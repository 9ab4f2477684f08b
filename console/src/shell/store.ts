import { useEffect, useState } from "preact/hooks";

/** A value outside the component tree that components can follow. */
export class Store<T> {
  private readonly followers = new Set<() => void>();

  constructor(public value: T) {}

  set(value: T) {
    this.value = value;
    for (const follower of this.followers) follower();
  }

  follow(follower: () => void) {
    this.followers.add(follower);
    return () => void this.followers.delete(follower);
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, setSeen] = useState(() => store.value);
  useEffect(() => {
    const look = () => setSeen(() => store.value);
    look();
    return store.follow(look);
  }, [store]);
  return store.value;
}
