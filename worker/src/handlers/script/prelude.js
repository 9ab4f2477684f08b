// Gives a script what it has in the Java engines, and returns the function that ends its run.
// Values cross to and from `host` as JSON text.
export default (host, code) => {
  const { parse, stringify, rawJSON } = JSON;
  const { defineProperty, hasOwn, keys, setPrototypeOf } = Object;
  const { Map, WeakMap, Proxy, Promise, Error, TypeError, Date, BigInt, Number, String, Array, Math } = globalThis;

  // For each list or map, the digits of those of its numbers that a double would change.
  const spellings = new WeakMap();
  // The same for variables that are one long decimal, by its double, so that a copy is exact.
  const longDecimals = new Map();

  const read = (json) =>
    parse(json, function (key, value, { source }) {
      if (typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source)) return BigInt(source);
      if (typeof value === "number" && source !== String(value)) {
        if (!spellings.has(this)) spellings.set(this, new Map());
        spellings.get(this).set(key, source);
        if (source === json && source.length > 17 && !Number.isInteger(value)) longDecimals.set(value, source);
      }
      return value && typeof value === "object" && !Array.isArray(value) ? setPrototypeOf(value, javaMap) : value;
    });

  const write = (root) =>
    stringify(root, function (key, value) {
      if (typeof value === "bigint") return rawJSON(String(value));
      if (value instanceof Map) return Object.fromEntries(value);
      if (value instanceof Set) return [...value];
      if (typeof value !== "number") return value;
      const source = spellings.get(this)?.get(key) ?? (value === root ? longDecimals.get(value) : undefined);
      if (source !== undefined && Number(source) === value) return rawJSON(source);
      if (!Number.isFinite(value)) throw new TypeError(`${value} can't be stored in a variable`);
      return value;
    }) ?? "null";

  // A variable is parsed when it is first read, and written back only if it was set or has changed.
  const variables = new Map(host.names.map((name) => [name, { local: false }]));
  for (const name of host.locals) variables.set(name, { local: true });
  const removed = [];

  const get = (name) => {
    const variable = variables.get(name);
    if (!variable) return null;
    if (!hasOwn(variable, "value")) variable.value = read(host.variable(name));
    return variable.value;
  };

  // Assigning to the name makes it a variable of the script alone.
  const expose = (name) => {
    if (name === "execution" || (name === "task" && host.hasTask)) return;
    const own = (value) => defineProperty(globalThis, name, { value, writable: true });
    Reflect.defineProperty(globalThis, name, { get: () => get(name), set: own, configurable: true });
  };

  const scopeMethods = (local) => {
    const has = (name) => variables.has(name) && (!local || variables.get(name).local);
    const names = () => [...variables.keys()].filter(has);
    const set = (name, value, scope) => {
      if (typeof scope === "string") throw new TypeError("a variable can't be set in a scope that is given by its id");
      if (typeof name !== "string" || !name) throw new TypeError("a variable needs a name");
      if (!(name in globalThis)) expose(name);
      variables.set(name, { value: value ?? null, isSet: true, local: local || variables.get(name)?.local });
    };
    return {
      getVariable: (name) => (has(name) ? get(name) : null),
      hasVariable: has,
      setVariable: set,
      removeVariable: (name) => void (has(name) && variables.delete(name) && removed.push([name, local])),
      getVariableNames: names,
      getVariables: () => setPrototypeOf(Object.fromEntries(names().map((name) => [name, get(name)])), javaMap),
      setVariables: (map) => keys(map).forEach((name) => set(name, map[name])),
    };
  };
  const variableMethods = scopeMethods(false);
  for (const [name, method] of Object.entries(scopeMethods(true))) variableMethods[`${name}Local`] = method;
  for (const scope of ["", "Local"]) {
    variableMethods[`getVariable${scope}Typed`] = (name) => {
      if (!variableMethods[`hasVariable${scope}`](name)) return null;
      const value = get(name);
      const serialized = () => (typeof value === "string" ? value : write(value));
      return { value, getValue: () => value, getValueSerialized: serialized, toJSON: () => value };
    };
  }

  // All else that `execution` and `task` have is the expression language's.
  const evaluate = (code, values) => read(host.evaluate(code, write(values)));
  const related = { execution: true, processInstance: true, currentFlowElement: true, bpmnModelElementInstance: true };
  const propertyOf = (method) => method[3].toLowerCase() + method.slice(4);
  const delegate = (path) =>
    new Proxy({}, {
      get(_, name, self) {
        if (typeof name !== "string" || name === "toJSON" || name in Object.prototype) return Object.prototype[name];
        if (hasOwn(variableMethods, name)) return variableMethods[name];
        if (hasOwn(related, name)) return delegate(`${path}.${name}`);
        if (/^variable(s|Names)(Local)?$/.test(name)) return variableMethods[`getV${name.slice(1)}`]();
        if (/^get[A-Z]/.test(name)) return () => self[propertyOf(name)];
        if (!/^(set|add|delete)[A-Z]/.test(name)) return evaluate(`${path}.${name}`, []);
        return (...values) => evaluate(`${path}.${name}(${values.map((_, place) => `values[${place}]`)})`, values);
      },
      set(_, name, value, self) {
        self[`set${name[0].toUpperCase()}${name.slice(1)}`](value);
        return true;
      },
    });

  const extend = (target, methods) => {
    for (const name of keys(methods)) defineProperty(target, name, { value: methods[name], writable: true, configurable: true });
    return target;
  };
  // Java's methods exist only if the script calls them, so `item.size` is undefined for an item without one.
  const calls = (name) => code.includes(`.${name}(`) || code.includes(`.${name} (`);
  const lend = (target, methods) => extend(target, Object.fromEntries(Object.entries(methods).filter(([name]) => calls(name))));
  const same = (left, right) => write(left) === write(right);
  const itself = function () { return this; };

  const mapMethods = extend({}, {
    get(key) { return hasOwn(this, key) ? this[key] : null; },
    put(key, value) { const old = mapMethods.get.call(this, key); this[key] = value; return old; },
    remove(key) { const old = mapMethods.get.call(this, key); delete this[key]; return old; },
    containsKey(key) { return hasOwn(this, key); },
    hasProp(key) { return hasOwn(this, key); },
    keySet() { return keys(this); },
    fieldNames() { return keys(this); },
    size() { return keys(this).length; },
    isEmpty() { return keys(this).length === 0; },
    deleteProp(key) { delete this[key]; return this; },
    toString() { return write(this); },
    prop(key, ...value) {
      if (value.length > 0) return (this[key] = value[0]), this;
      if (!hasOwn(this, key)) throw new Error(`the map has no property \`${key}\``);
      return this[key];
    },
  });
  const javaMap = new Proxy(mapMethods, {
    get(methods, name, map) {
      if (typeof name !== "string" || name in Object.prototype) return methods[name];
      if (!calls(name)) return undefined;
      if (name in methods) return methods[name];
      const [, verb, first, rest] = /^(get|is|set)([A-Z])(.*)/.exec(name) ?? [];
      const key = verb && first.toLowerCase() + rest;
      if (verb === "set") return (value) => void (map[key] = value);
      if (verb === "get" || (verb && hasOwn(map, key))) return () => methods.get.call(map, key);
    },
  });
  lend(Array.prototype, {
    size() { return this.length; },
    isEmpty() { return this.length === 0; },
    get(index) { return this[index] ?? null; },
    add(...values) { return (values.length > 1 ? this.splice(values[0], 0, values[1]) : this.push(values[0])), true; },
    addAll(items) { for (const item of [...items]) this.push(item); return true; },
    append(item) { return this.push(item), this; },
    contains(sought) { return typeof sought === "object" ? this.some((item) => same(item, sought)) : this.includes(sought); },
    remove(item) {
      const index = typeof item === "number" ? item : this.findIndex((other) => same(other, item));
      return index >= 0 && this.splice(index, 1).length > 0;
    },
    elements: itself,
    toArray: itself,
  });
  const scalar = { value: itself, equals(other) { return this === other; } };
  lend(String.prototype, {
    ...scalar,
    stringValue: itself,
    isEmpty() { return this.length === 0; },
    contains(part) { return this.includes(part); },
    equalsIgnoreCase(other) { return this.toLowerCase() === other?.toLowerCase(); },
  });
  const truncated = function () { return Math.trunc(this); };
  lend(Number.prototype, { ...scalar, numberValue: itself, doubleValue: itself, intValue: truncated, longValue: truncated });
  lend(Boolean.prototype, { ...scalar, boolValue: itself, booleanValue: itself });

  class BpmnError extends Error {
    constructor(code, message) {
      super(message ?? undefined);
      this.code = code;
    }
  }
  const print = (...values) =>
    host.print(values.map((value) => (typeof value === "object" ? write(value) : String(value))).join(" ").toWellFormed());
  const randomUUID = () =>
    "xxxxxxxx-xxxx-4xxx-axxx-xxxxxxxxxxxx".replace(/x/g, () => Math.floor(Math.random() * 16).toString(16));
  const classes = new Map(Object.entries({
    "org.camunda.bpm.engine.delegate.BpmnError": BpmnError,
    "org.activiti.engine.delegate.BpmnError": BpmnError,
    "org.flowable.engine.delegate.BpmnError": BpmnError,
    "java.lang.Exception": Error,
    "java.lang.RuntimeException": Error,
    "java.lang.Math": Math,
    "java.lang.System": { out: { print, println: print }, currentTimeMillis: Date.now },
    "java.util.ArrayList": function (items) { return typeof items === "object" ? [...items] : []; },
    "java.util.Arrays": { asList: (...items) => (items.length === 1 && Array.isArray(items[0]) ? items[0] : items) },
    "java.util.HashMap": function (map) { return setPrototypeOf({ ...map }, javaMap); },
    "java.util.Date": Date,
    "java.util.UUID": { randomUUID },
  }));
  const missing = (name) => {
    throw new TypeError(`scripts have no Java class \`${name}\`: use JavaScript, or a job handler`);
  };
  const inPackage = (path) =>
    new Proxy({}, {
      get(_, name) {
        if (typeof name !== "string") return undefined;
        const full = `${path}.${name}`;
        return classes.get(full) ?? (/^[A-Z]/.test(name) ? missing(full) : inPackage(full));
      },
    });

  extend(globalThis, {
    execution: delegate("execution"),
    ...(host.hasTask && { task: delegate("task") }),
    connector: variableMethods,
    S(json) {
      const node = read(typeof json === "string" ? json : write(json));
      return Array.isArray(node) ? extend(node, { toString: mapMethods.toString }) : node;
    },
    BpmnError,
    Java: { type: (name) => classes.get(name) ?? missing(name), to: (items) => items, from: (items) => [...items] },
    java: inPackage("java"),
    org: inPackage("org"),
    com: inPackage("com"),
    print,
    console: { log: print, info: print, warn: print, error: print, debug: print },
  });
  // Camunda's JSON variables are Spin nodes, which scripts turn into plain values by parsing them.
  JSON.parse = (json, reviver) => parse(Array.isArray(json) ? write(json) : json, reviver);
  // A variable may hide `print` or `escape`, but not `JSON` or `Date`.
  for (const name of variables.keys()) if (!(/^[A-Z]/.test(name) && name in globalThis)) expose(name);

  const save = () => {
    for (const [name, local] of removed) host.remove(name, local);
    for (const [name, { value, isSet, local }] of variables) {
      if (!isSet && typeof value !== "object") continue;
      const json = write(value);
      // The stored text may differ from an unchanged value's in its white space, escapes and key order.
      const differs = (stored) => json !== stored && json !== write(read(stored));
      if (isSet || differs(host.variable(name))) host.set(name, local === true, json);
    }
  };

  return {
    // Each gives JSON: the script's value, or the code and the message of a BPMN error.
    returned(value) {
      if (value instanceof Promise) throw new TypeError("scripts can't wait for promises");
      return save(), write(value);
    },
    threw(error) {
      if (!(error instanceof BpmnError)) throw error;
      return save(), write([String(error.code).toWellFormed(), error.message.toWellFormed() || null]);
    },
  };
}
