// Gives a script what it has in the Java engines, and returns the functions that begin and end a run.
// It is compiled together with `values.js` and `freeze.js`.
export default (host) => {
  const { parse } = JSON;
  const { defineProperty, hasOwn, keys } = Object;
  const { Map, Proxy, Promise, Error, TypeError, Date, String, Array, Math } = globalThis;
  const { pack, unpack, write, unwrapped, isCollection, asInteger, javaObject, forgetValues } = createValues(host);

  // A variable is parsed when it is first read, and written back only if it was set or has changed.
  const variables = new Map();
  const removed = [];

  const get = (name) => {
    const variable = variables.get(name);
    if (!variable) return null;
    if (!hasOwn(variable, "value")) variable.value = unpack(host.variable(name));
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
      getVariableNames: () => javaObject(names()),
      getVariables: () => javaObject(Object.fromEntries(names().map((name) => [name, get(name)]))),
      setVariables: (map) => keys(map).forEach((name) => set(name, map[name])),
    };
  };
  const variableMethods = scopeMethods(false);
  for (const [name, method] of Object.entries(scopeMethods(true))) variableMethods[`${name}Local`] = method;
  for (const scope of ["", "Local"]) {
    variableMethods[`getVariable${scope}Typed`] = (name) => {
      if (!variableMethods[`hasVariable${scope}`](name)) return null;
      const value = get(name);
      const serialized = () => (typeof unwrapped(value) === "string" ? String(value) : write(value));
      return { value, getValue: () => value, getValueSerialized: serialized, toJSON: () => unwrapped(value) };
    };
  }

  // All else that `execution` and `task` have is the expression language's.
  const evaluate = (code, values) => unpack(host.evaluate(code, pack(values)));
  const placeholders = (values) => values.map((_, place) => `values[${place}]`);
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
        return (...values) => evaluate(`${path}.${name}(${placeholders(values)})`, values);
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
  const list = (name) => function (items) { return javaObject(typeof items === "object" ? [...items] : [], name); };
  const map = (name) => function (entries) { return javaObject(typeof entries === "object" ? { ...entries } : {}, name); };
  const dateTime = (...values) => evaluate(`dateTime(${placeholders(values)})`, values);
  const S = (json) => unpack([host.Spin, typeof unwrapped(json) === "string" ? unwrapped(json).trim() : write(json)]);
  // Built when a script first names a class, since most name none.
  let classes;
  const javaClass = (name) => (classes ??= createClasses()).get(name);
  const createClasses = () => new Map(Object.entries({
    "org.camunda.bpm.engine.delegate.BpmnError": BpmnError,
    "org.activiti.engine.delegate.BpmnError": BpmnError,
    "org.flowable.engine.delegate.BpmnError": BpmnError,
    "java.lang.Exception": Error,
    "java.lang.RuntimeException": Error,
    "java.lang.Math": Math,
    "java.lang.System": { out: { print, println: print }, currentTimeMillis: Date.now },
    "java.util.ArrayList": list("java.util.ArrayList"),
    "java.util.LinkedList": list("java.util.LinkedList"),
    "java.util.Arrays": { asList: (...items) => list("java.util.ArrayList")(items.length === 1 && Array.isArray(items[0]) ? items[0] : items) },
    "java.util.HashMap": map("java.util.HashMap"),
    "java.util.LinkedHashMap": map("java.util.LinkedHashMap"),
    "java.util.Date": class extends Date { toString(pattern) { return pattern ? super.toString(pattern) : this.toISOString(); } },
    "java.text.SimpleDateFormat": function (pattern) {
      return { format: (date) => evaluate("dateTime(values[0]).withZone('UTC').toString(values[1])", [date, pattern]) };
    },
    "org.joda.time.DateTime": extend(function (...values) { return dateTime(...values); }, { now: () => dateTime(), parse: dateTime }),
    "org.camunda.spin.Spin": { S, JSON: S },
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
        return javaClass(full) ?? (/^[A-Z]/.test(name) ? missing(full) : inPackage(full));
      },
    });

  extend(globalThis, {
    execution: delegate("execution"),
    ...(host.hasTask && { task: delegate("task") }),
    connector: variableMethods,
    S,
    BpmnError,
    Java: { type: (name) => javaClass(name) ?? missing(name), to: (items) => items, from: (items) => [...items] },
    java: inPackage("java"),
    org: inPackage("org"),
    com: inPackage("com"),
    print,
    console: { log: print, info: print, warn: print, error: print, debug: print },
  });
  // Camunda's JSON variables are Spin nodes, which scripts turn into plain values by parsing them.
  JSON.parse = (json, reviver = asInteger) => parse(isCollection(json) ? write(json) : json, reviver);

  const save = () => {
    for (const [name, local] of removed) host.remove(name, local);
    for (const [name, { value, isSet, local }] of variables) {
      if (!isSet && typeof value !== "object") continue;
      const [type, json] = pack(value);
      // The stored text may differ from an unchanged value's in its white space, escapes and key order.
      const differs = ([, stored]) => json !== stored && json !== write(unpack(["", stored]));
      if (isSet || differs(host.variable(name))) host.set(name, local === true, [type, json]);
    }
  };

  return {
    begin(names, locals) {
      for (const name of names) variables.set(name, { local: false });
      for (const name of locals) variables.set(name, { local: true });
      // A variable may hide `print` or `escape`, but not `JSON` or `Date`.
      for (const name of variables.keys()) if (!(name in globalThis && /^[A-Z]/.test(name))) expose(name);
    },
    evaluate: globalThis.eval,
    // Gives the function that removes what a run has left.
    freeze(source) {
      const resetGlobals = freezeRealm(source, [javaObject({}), ...createClasses().values()]);
      return () => {
        forgetValues();
        variables.clear();
        removed.length = 0;
        classes = undefined;
        return resetGlobals();
      };
    },
    // Each gives a packed value: the script's value, or the code and the message of a BPMN error.
    returned(value) {
      if (value instanceof Promise) throw new TypeError("scripts can't wait for promises");
      return save(), pack(value);
    },
    threw(error) {
      if (!(error instanceof BpmnError)) throw error;
      return save(), pack([String(error.code).toWellFormed(), error.message.toWellFormed() || null]);
    },
  };
}
