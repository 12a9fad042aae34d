// libxml2 prints XPath errors as well as throwing them, through whatever `console.error` was when it loaded.
let muted = false;

// A bundle must be built with `splitting`. In a single file, esbuild's lazy loading deadlocks on this package's import cycles.
async function load() {
  const print = console.error;
  console.error = (...parts) => muted || print(...parts);
  try {
    return await import('libxml2-wasm');
  } finally {
    console.error = print;
  }
}

export const libxml2 = await load();
/** The C functions and structs that the library is built on. */
export const bindings = await import('libxml2-wasm/lib/libxml2.mjs');

export function quietly<T>(work: () => T): T {
  muted = true;
  try {
    return work();
  } finally {
    muted = false;
  }
}
