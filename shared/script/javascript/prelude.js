// Runs inside QuickJS, once, and defines the globals. `begin` fills them in for a script, and `finish` reads them.
(host, methodsJson, bigIntMark) => {
  const { parse: plainParse, stringify: plainStringify } = JSON;
  const markedBigInt = new RegExp(`"${bigIntMark}(-?\\d+)"`, 'g');
  BigInt.prototype.toJSON = function () {
    return bigIntMark + this;
  };
  function stringify(...args) {
    const text = plainStringify(...args);
    return text?.includes(bigIntMark) ? text.replace(markedBigInt, '$1') : text;
  }
  function parseMarked(text, reviver) {
    if (!text.includes(bigIntMark)) return plainParse(text, reviver);
    return plainParse(text, function (key, value) {
      const isBig = typeof value === 'string' && value.startsWith(bigIntMark);
      const exact = isBig ? BigInt(value.slice(bigIntMark.length)) : value;
      return reviver ? reviver.call(this, key, exact) : exact;
    });
  }
  function parse(value, reviver) {
    const text = String(value);
    // The host would get only what comes before a NUL.
    return parseMarked(text.includes('\0') ? text : host.markBigInts(text), reviver);
  }
  function parseOrNull(text, parseText) {
    try {
      return parseText(text);
    } catch (error) {
      if (error instanceof SyntaxError) return null;
      throw error;
    }
  }

  function headersOf(values) {
    const lower = (name) => (typeof name === 'string' ? name.toLowerCase() : name);
    const headers = new Proxy(Object.create(null), {
      get: (lists, name) => lists[lower(name)],
      set: (lists, name, value) => Reflect.set(lists, lower(name), Array.isArray(value) ? value : [value]),
      has: (lists, name) => lower(name) in lists,
      deleteProperty: (lists, name) => delete lists[lower(name)],
      getOwnPropertyDescriptor: (lists, name) => Object.getOwnPropertyDescriptor(lists, lower(name)),
    });
    return Object.assign(headers, values);
  }

  function define(object, name, get, set) {
    Object.defineProperty(object, name, { get, set, enumerable: true });
  }

  // The URL and the headers are undefined until a script reads them.
  let view;
  let headers;

  function newUrl() {
    let settled;
    function settle() {
      if (!view) {
        view = parseMarked(host.urlView());
        settled = stringify(view);
        return view;
      }
      const now = stringify(view);
      if (now === settled) return view;
      const { args, ...parts } = parse(host.settleUrl(settled, now));
      // In place, as the script may be holding the args.
      if (args) for (const name of Object.keys(view.args)) delete view.args[name];
      Object.assign(view.args, args);
      settled = stringify(Object.assign(view, parts));
      return view;
    }
    const url = Object.create({ toString: () => settle().url });
    for (const name of ['url', 'host', 'path', 'args']) {
      const set = (value) => {
        settle()[name] = value === url ? view.url : (value ?? null);
        settle();
      };
      define(url, name, () => settle()[name], set);
    }
    return url;
  }

  function newRequest() {
    const request = { method: null, contentType: null, retry: false };
    const url = newUrl();
    let body;
    let json;
    // Set once the body is parsed. While `json` still gives this text, the body keeps its own spelling.
    let jsonText;
    function getJson() {
      if (jsonText === undefined) {
        json = parseOrNull(body, parse);
        jsonText = stringify(json);
      }
      return json;
    }
    function getBody() {
      const now = jsonText && stringify(json);
      if (now === jsonText) return body;
      jsonText = now;
      body = json === null ? null : now;
      if (body !== null) request.contentType ??= 'application/json';
      return body;
    }
    define(
      request,
      'url',
      () => url,
      (value) => Reflect.set(url, 'url', value),
    );
    define(
      request,
      'headers',
      () => (headers ??= headersOf(plainParse(host.requestHeaders()))),
      (values) => {
        headers = headersOf(values);
      },
    );
    define(request, 'body', getBody, (text) => {
      body = text;
      jsonText = undefined;
    });
    define(request, 'json', getJson, (value) => {
      getJson();
      json = value ?? null;
      getBody();
    });
    return request;
  }

  function newResponse() {
    const response = { status: null, statusMessage: null, headers: null, networkError: false, error: false };
    let lists;
    let body;
    let json;
    define(
      response,
      'headers',
      () => (lists ??= headersOf(plainParse(host.responseHeaders()))),
      (values) => {
        lists = values;
      },
    );
    define(response, 'body', () => (body ??= plainParse(host.responseBody())));
    define(response, 'json', () => (json ??= parseOrNull(host.responseJson(), parseMarked)));
    return response;
  }

  // QuickJS's own generator would start from the snapshot's seed in every script. This one is sfc32.
  let seed;
  function randomBits() {
    seed ??= plainParse(host.seed());
    const [a, b, c, count] = seed;
    const sum = (a + b + count) | 0;
    seed = [b ^ (b >>> 9), (c + (c << 3)) | 0, (((c << 21) | (c >>> 11)) + sum) | 0, (count + 1) | 0];
    return sum >>> 0;
  }
  Math.random = () => ((randomBits() >>> 11) * 2 ** 32 + randomBits()) / 2 ** 53;

  const request = newRequest();
  const response = newResponse();
  const silent = () => {};
  Object.assign(JSON, { parse, stringify });
  Object.assign(globalThis, {
    request,
    response,
    record: null,
    vars: null,
    pageSize: null,
    state: null,
    HttpMethod: plainParse(methodsJson),
    console: { log: silent, info: silent, warn: silent, error: silent, debug: silent },
    // A plain function, so that it works with or without `new`.
    PagingException: function PagingException(format = '', ...args) {
      const message = String(format).replace(/%[sd]/g, (spot) => (args.length > 0 ? String(args.shift()) : spot));
      return Object.setPrototypeOf(new Error(message), PagingException.prototype);
    },
  });
  PagingException.prototype = Object.create(Error.prototype, { name: { value: 'PagingException' } });

  let input;

  // QuickJS is slow to take a list apart with a pattern, and to make JSON of an object.
  function begin(inputJson) {
    input = parseMarked(inputJson);
    request.method = input[0];
    request.contentType = input[1];
    request.body = input[2];
    response.status = input[3];
    response.statusMessage = input[4];
    response.networkError = input[5];
    if (input[5] === null) globalThis.response = null;
    Object.assign(globalThis, input[6]).state = input[7];
  }

  function finish() {
    const last = globalThis.request;
    if (last !== request && last !== null) throw new TypeError('request can be changed or set to null, not replaced.');
    // The body first, as reading it may set contentType.
    const { body, method, url, contentType } = request;
    const isAsGiven = last && !view && !headers && method === input[0] && contentType === input[1] && body === input[2];
    const left = isAsGiven
      ? ''
      : `"request":${stringify(last && { method, url: view && url, headers, contentType, body })},`;
    const state = plainStringify(stringify(globalThis.state) ?? null);
    return `{${left}"retry":${Boolean(request.retry)},"error":${Boolean(response.error)},"state":${state}}`;
  }

  return { begin, finish };
};
