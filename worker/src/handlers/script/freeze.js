// Makes every object read-only that a script can reach and that outlasts its run. Only the global object stays
// open, and inherits what it had. Returns a function that resets it, and says whether that has worked.
const freezeRealm = (source, furtherObjects) => {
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
  // A `var` leaves an own property as it is, but hides an inherited one. So the names in the script stay own.
  const words = new Set(source.match(/\w+/g));
  const restorers = [];
  const objects = new Set([inherited, ...hidden, ...furtherObjects]);
  for (const name of ownKeys(global)) {
    const value = global[name];
    if (!deleteProperty(global, name)) continue;
    objects.add(value);
    const own = (value) => defineProperty(global, name, { value, writable: true, configurable: true });
    defineProperty(inherited, name, { get: () => value, set: own });
    if (words.has(name)) restorers.push(() => own(value));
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
  const reset = () => {
    const isEmpty = ownKeys(global).filter((name) => !deleteProperty(global, name)).length === constants;
    for (const restore of restorers) restore();
    return isEmpty && isExtensible(global) && getPrototypeOf(global) === inherited;
  };
  reset();
  return reset;
};
