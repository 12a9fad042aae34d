import { resolve } from 'node:path';
import type { Plugin } from 'esbuild';

/**
 * esbuild makes a chunk for each set of lazy imports that share some code, and Node takes half a millisecond to find
 * and read each. If our lazy imports all need `core` too, its fifty chunks become a few.
 */
export function loadedAfter(core: string, { except }: { except: string[] }): Plugin {
  const unchanged = [core, ...except].map((path) => resolve(path));
  return {
    name: 'few-chunks',
    setup(build) {
      build.onResolve({ filter: /^\..*\.ts$/ }, ({ kind, path, resolveDir }) => {
        const file = resolve(resolveDir, path);
        return kind === 'dynamic-import' && !unchanged.some((each) => file.startsWith(each))
          ? { path: file, namespace: 'lazy' }
          : undefined;
      });
      build.onLoad({ filter: /./, namespace: 'lazy' }, ({ path }) => ({
        contents: `import ${JSON.stringify(resolve(core))}; export * from ${JSON.stringify(path)};`,
        resolveDir: '.',
      }));
    },
  };
}
