// Makes every object read-only that a script can reach and that outlasts its run. Only the global object stays
// open, with nothing of its own. Returns a function that empties it again, and says whether that has worked.
const freezeRealm = (furtherObjects) => {
  const { defineProperty, freeze, getOwnPropertyDescriptor, getPrototypeOf, isExtensible, setPrototypeOf } = Object;
  const { deleteProperty, ownKeys } = Reflect;
  const global = globalThis;

  // These have state that freezing doesn't reach. A script that needs one fails here, and runs in a new sandbox.
  for (const name of ["prepareStackTrace", "stackTraceLimit"]) defineProperty(Error, name, { value: Error[name] });
  for (const name of ["FinalizationRegistry", "WeakRef"]) deleteProperty(global, name);

  // No property leads to these prototypes.
  const hidden = [
    [].values(), ""[Symbol.iterator](), new Map().keys(), new Set().keys(), "".matchAll(/./g),
    [].values().drop(0), Iterator.from({ next() {} }), Iterator.concat?.(), Iterator.zip?.([]),
    function* () {}, async function () {}, async function* () {},
  ];
  const inherited = {};
  const objects = new Set([inherited, ...hidden, ...furtherObjects]);
  for (const name of ownKeys(global)) {
    const value = global[name];
    if (!deleteProperty(global, name)) continue;
    objects.add(value);
    const own = (value) => defineProperty(global, name, { value, writable: true, configurable: true });
    defineProperty(inherited, name, { get: () => value, set: own });
  }
  setPrototypeOf(global, inherited);
  for (const object of objects) {
    if (object === global || object === null || (typeof object !== "object" && typeof object !== "function")) continue;
    objects.add(getPrototypeOf(freeze(object)));
    for (const key of ownKeys(object)) {
      const { value, get, set } = getOwnPropertyDescriptor(object, key);
      objects.add(value).add(get).add(set);
    }
  }

  // `undefined`, `NaN` and `Infinity` can't be removed.
  const constants = ownKeys(global).length;
  return () =>
    ownKeys(global).filter((name) => !deleteProperty(global, name)).length === constants &&
    isExtensible(global) &&
    getPrototypeOf(global) === inherited;
};
