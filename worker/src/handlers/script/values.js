// Values as a script has them. Lists and maps are arrays and objects, and dates and nodes are boxes around
// text or numbers. Each has the name of its Java type. What their Java methods do is decided in Rust, by the
// code that serves expressions. This file only carries that out on JavaScript's objects.
const createValues = (host) => {
  const { parse, stringify, rawJSON } = JSON;
  const { defineProperty, getPrototypeOf, hasOwn, keys, setPrototypeOf } = Object;
  const { Map, Set, WeakMap, Proxy, TypeError, Date, BigInt, Number, String, Array, Symbol } = globalThis;
  const { isArray } = Array;

  // For each list or map, the digits of those of its numbers that a double would change.
  const spellings = new WeakMap();
  // The same for variables that are one long decimal, by its double, so that a copy is exact.
  const longDecimals = new Map();
  // Text that is Xml, Bytes or a serialised Java object, so that a copy keeps that type.
  const textTypes = new Map();
  // Of lists and maps.
  const types = new WeakMap();
  // For each alias, the list or map that it shows as another type.
  const targets = new WeakMap();
  // For each box, its value, type and JSON.
  const boxes = new WeakMap();
  // One box for each date, so that `==` compares them.
  const dates = new Map();

  const isObject = (value) => typeof value === "object" && value !== null;
  const unwrapped = (value) => (boxes.has(value) ? boxes.get(value).value : value);
  const targetOf = (collection) => targets.get(collection) ?? collection;
  const spelling = (holder, key, value) => {
    const source = spellings.get(targetOf(holder))?.get(key);
    return source !== undefined && Number(source) === value ? source : undefined;
  };

  // Like Graal, QuickJS keeps integers apart from doubles, though a script can't tell. So `2.0 * 2` is a Double.
  // Some of its functions make doubles of their own accord, which count only in a script that has met a real one.
  let hasMetDouble = host.hasDecimalLiteral;
  const isInteger = (value) => typeof value === "number" && Object.is(value | 0, value);
  const asInteger = (_, value) => (isInteger(value) ? value | 0 : value);
  const asDouble = (value) => ((hasMetDouble = true), isInteger(value) ? value + 0.5 - 0.5 : value);

  const parseExactly = (json) =>
    parse(json, function (key, value, { source }) {
      if (typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source)) return BigInt(source);
      if (typeof value === "number" && source !== String(value)) {
        if (!spellings.has(this)) spellings.set(this, new Map());
        spellings.get(this).set(key, source);
        if (source === json && source.length > 17 && !Number.isInteger(value)) longDecimals.set(value, source);
        hasMetDouble = true;
        return value;
      }
      if (typeof value === "number") hasMetDouble ||= !Number.isInteger(value);
      if (isArray(value)) types.set(value, "");
      else if (isObject(value)) setPrototypeOf(value, javaMap);
      return asInteger(key, value);
    });

  const write = (root) =>
    stringify(root, function (key, value) {
      if (typeof value === "bigint") return rawJSON(String(value));
      if (value instanceof Map) return Object.fromEntries(value);
      if (value instanceof Set) return [...value];
      if (typeof value !== "number") return value;
      const source = spelling(this, key, value) ?? (value === root ? longDecimals.get(value) : undefined);
      if (source !== undefined) return rawJSON(source);
      if (!Number.isFinite(value)) throw new TypeError(`${value} can't be stored in a variable`);
      return value;
    }) ?? "null";

  // Values cross to and from the host as a type and JSON.
  const unpack = ([type, json]) => {
    const value = parseExactly(json);
    if (!type) return value;
    if (isObject(value)) return typeAll(value, type);
    if (host.isNode(type)) return node(value, type, json);
    if (typeof value === "number" && type === host.Double) return asDouble(value);
    if (typeof value !== "string") return value;
    if (host.isDate(type)) return dates.get(type + json) ?? dates.set(type + json, box(value, type, json)).get(type + json);
    textTypes.set(value, type);
    return value;
  };

  const pack = (value) => {
    const boxed = boxes.get(value);
    return boxed ? [boxed.type, boxed.json] : [typeOf(value), write(value)];
  };

  const typeOf = (value) => {
    if (typeof value === "number") return hasMetDouble && isInteger(value) && host.isDouble(value) ? host.Double : "";
    if (typeof value === "bigint") return BigInt.asIntN(64, value) === value ? host.Long : "";
    if (typeof value === "string") return textTypes.get(value) ?? "";
    return value instanceof Date ? host.Date : (types.get(value) ?? "");
  };

  const memberTypes = new Map();
  const typeAll = (collection, type) => {
    types.set(collection, type);
    if (!memberTypes.has(type)) memberTypes.set(type, host.memberTypes(type));
    const [ofList, ofMap] = memberTypes.get(type);
    for (const member of isArray(collection) ? collection : Object.values(collection)) {
      if (isObject(member)) typeAll(member, isArray(member) ? ofList : ofMap);
    }
    return collection;
  };

  // A box around `false` would be true in an `if`, so booleans get none.
  const node = (value, type, json) => (typeof value === "boolean" ? value : box(value, type, json));

  const box = (value, type, json) => {
    const primitive = (hint) => {
      if (hint === "number") return host.isDate(type) ? Date.parse(value) : value;
      const isNumber = value !== null && typeof value !== "string";
      return isNumber && hint === "default" ? value : call(self, "toString", []);
    };
    const self = new Proxy({}, {
      get(_, name) {
        if (name === Symbol.toPrimitive) return primitive;
        if (name === "toJSON") return () => (typeof value === "number" && String(value) !== json ? rawJSON(json) : value);
        const own = name === "toString" || isLent(value?.[name]) ? undefined : value?.[name];
        if (own !== undefined) return typeof own === "function" ? own.bind(value) : own;
        if (name === "toString" || host.isCalled(name)) return (...values) => call(self, name, values);
      },
    });
    boxes.set(self, { value, type, json });
    return self;
  };

  const alias = (collection, type) => {
    const self = new Proxy(targetOf(collection), type === host.SpinList ? itemsAsNodes : {});
    targets.set(self, targetOf(collection));
    types.set(self, type);
    return self;
  };
  const itemsAsNodes = {
    get(list, key) {
      if (["indexOf", "lastIndexOf", "includes", "join"].includes(key)) return list[key].bind(list);
      return key !== "length" && hasOwn(list, key) ? member(list, key, host.Spin) : list[key];
    },
  };

  // With a type, the member as that kind of node.
  const member = (collection, key, type) => {
    const value = hasOwn(collection, key) ? (unwrapped(collection[key]) ?? null) : null;
    if (!isObject(value)) return type ? node(value, type, spelling(collection, String(key), value) ?? write(value)) : value;
    if (getPrototypeOf(value) === Object.prototype) setPrototypeOf(value, javaMap);
    return !type || types.get(value) === type || value instanceof Date ? value : alias(value, type);
  };

  const put = (map, key, value) => defineProperty(map, key, { value, writable: true, enumerable: true, configurable: true });

  const edit = (collection, { kind, at, removed, inserted, name, value, names }, values) => {
    const given = (source) => (typeof source === "number" ? (unwrapped(values[source]) ?? null) : parseExactly(source));
    const more = targetOf(values[0]);
    if (kind === "splice" && at === collection.length) collection.push(given(inserted));
    else if (kind === "splice") collection.splice(at, removed, ...(inserted === null ? [] : [given(inserted)]));
    else if (kind === "put") put(collection, name, given(value));
    else if (kind === "addAll" && isArray(collection)) for (const item of [...more]) collection.push(item);
    else if (kind === "addAll") for (const [key, item] of more instanceof Map ? more : Object.entries(more)) put(collection, key, item);
    else if (isArray(collection)) collection.length = 0;
    else for (const key of names ?? keys(collection)) delete collection[key];
  };

  // What is a view in Java is a copy here, so a change to it would be lost. Its members are the originals.
  const refuseChange = () => { throw new TypeError(host.viewIsReadOnly); };
  const readOnly = { set: refuseChange, defineProperty: refuseChange, deleteProperty: refuseChange };
  const view = (copy) => new Proxy(copy, readOnly);

  const answer = (receiver, { kind, valueType: type, json, place, key, from, to, isView }, values) => {
    const collection = targetOf(receiver);
    if (kind === "constant") return type ? unpack([type, json]) : asInteger("", parse(json));
    if (kind === "argument") return values[place];
    if (kind === "receiver") return receiver;
    if (kind === "alias") return alias(collection, type);
    if (kind === "member" || kind === "former") return member(collection, key, type);
    const entry = (key) => view(setPrototypeOf({ key, value: collection[key] }, javaMap));
    if (kind === "entries") return typed(view(keys(collection).map(entry)), "");
    const copy = kind === "keys" ? keys(collection) : (isArray(collection) ? collection : Object.values(collection)).slice(from, to);
    const items = isView ? view(copy) : copy;
    if (isArray(collection) && spellings.has(collection)) spellings.set(items, spellings.get(collection));
    return type === host.SpinList ? alias(items, type) : typed(items, type);
  };
  const typed = (collection, type) => (types.set(collection, type), collection);

  const call = (receiver, method, values) => unpack(host.call(method, [receiver, ...values].flatMap(pack)));

  // The host answers with a copy. What a search has found is swapped for the original, so that a change reaches it.
  const callOnCollection = (receiver, method, values) => {
    const packed = [receiver, ...values].flatMap(pack);
    const result = unpack(host.call(method, packed));
    const type = types.get(result);
    if (type !== host.Jackson && type !== host.JacksonList) return result;
    const follow = (path) => path.reduce((parent, key) => member(targetOf(parent), key, host.Jackson), alias(receiver, host.Jackson));
    const paths = host.keysToFound(method, packed);
    if (type === host.Jackson) return paths.length > 0 ? follow(paths[0]) : result;
    paths.forEach((path, place) => isObject(result[place]) && (result[place] = follow(path)));
    return result;
  };

  // What Rust may ask about a call, in the order of its `Question`.
  const questions = [
    (collection) => (isArray(collection) ? collection : keys(collection)).length,
    (collection, _, name) => hasOwn(collection, name),
    (list, [value], last) => {
      const sought = unwrapped(value) ?? null;
      if (!isObject(sought)) return last ? list.lastIndexOf(sought) : list.indexOf(sought);
      const equals = (item) => item === sought || (isObject(item) && call(item, "equals", [sought]));
      return last ? list.findLastIndex(equals) : list.findIndex(equals);
    },
    (_, values, place) => pack(values[place]),
  ];

  // An iterator is an alias of its list. This holds how far each has come.
  const cursors = new WeakMap();
  const iterate = (list, method) => {
    const cursor = cursors.get(list) ?? 0;
    if (method === "hasNext") return cursor < list.length;
    cursors.set(list, method === "next" ? cursor + 1 : cursor - 1);
    return method === "next" ? invoke(list, "get", [cursor]) : void targetOf(list).splice(cursor - 1, 1);
  };

  const invoke = (receiver, method, values) => {
    if (!isObject(receiver) || receiver instanceof Date) return call(receiver, method, values);
    if (isArray(receiver) && values.length === 0) {
      if (method === "hasNext" || method === "next" || (method === "remove" && cursors.get(receiver))) return iterate(receiver, method);
    }
    const collection = targetOf(receiver);
    const ask = (question, detail) => questions[question](collection, values, detail);
    const planned = host.operation(method, isArray(collection), types.get(receiver) ?? "", values.length, ask);
    if (!planned) return callOnCollection(receiver, method, values);
    const operation = parse(planned);
    const former = operation.answer.kind === "former" ? [answer(receiver, operation.answer)] : null;
    if (operation.edit) edit(collection, operation.edit, values);
    return former ? former[0] : answer(receiver, operation.answer, values);
  };

  // Java's methods exist only if the script calls them, so `item.size` is undefined for an item without one.
  const lent = new Set();
  const isLent = (method) => lent.has(method);
  const define = (prototype, name, value) => defineProperty(prototype, name, { value, writable: true, configurable: true });
  const lend = (prototype, names) => {
    for (const name of names) {
      if (name in prototype) continue;
      const method = function (...values) { return invoke(this, name, values); };
      lent.add(method);
      define(prototype, name, method);
    }
    return prototype;
  };
  const [ofLists, ofMaps, ofText, ofNumbers, ofBooleans] = host.calledMethods;
  const javaMap = define(lend({}, ofMaps), "toString", function () { return call(this, "toString", []); });
  lend(Array.prototype, ofLists);
  for (const type of [String, Date]) lend(type.prototype, ofText);
  for (const type of [Number, BigInt]) lend(type.prototype, ofNumbers);
  lend(Boolean.prototype, ofBooleans);
  // The arrays that a script makes for itself print as JavaScript's do.
  define(Array.prototype, "toString", function () { return types.has(this) ? call(this, "toString", []) : this.join(); });
  // JavaScript's own would ignore the pattern in `deadline.toString('yyyy')`.
  for (const { prototype } of host.isCalled("toString") ? [String, Date] : []) {
    const { toString } = prototype;
    define(prototype, "toString", function (pattern) { return typeof pattern === "string" ? call(this, "toString", [pattern]) : toString.call(this); });
  }

  const javaObject = (collection, name) => typed(isArray(collection) ? collection : setPrototypeOf(collection, javaMap), name ? host.objectType(name) : "");
  const isCollection = (value) => isObject(value) && !boxes.has(value);
  // The weak maps need no clearing, since no object of an earlier run is within reach.
  const forgetValues = () => {
    hasMetDouble = host.hasDecimalLiteral;
    for (const known of [longDecimals, textTypes, dates, memberTypes]) known.clear();
  };
  return { pack, unpack, write, unwrapped, isCollection, asInteger, javaObject, forgetValues };
};
