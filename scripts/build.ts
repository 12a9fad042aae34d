// Bundles what users run, so that they need no bundler or Docker. `build.ts worker cdk` builds only those.
import { execFile } from 'node:child_process';
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import { type BuildOptions, build, type Plugin } from 'esbuild';
import manifest from '../package.json' with { type: 'json' };
import { loadedAfter } from './few-chunks.ts';
import { declarationsFrom, noticesFor, packOnly, sbomFor } from './packaging.ts';

/** Loaded only when a job needs it, by code that can't await. So it is a CommonJS file beside each bundle. */
const RE2JS = 're2js';

const common = {
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20.19',
  mainFields: ['module', 'main'],
  entryNames: '[name]',
  chunkNames: 'chunk-[hash]',
  logLevel: 'warning',
  define: { BUNDLED_RE2JS: JSON.stringify(`./${RE2JS}.cjs`) },
  // Bundled CommonJS packages still call require() for Node's own modules.
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
  },
} satisfies BuildOptions;

/** Short lines, because Node prints the line that an uncaught error came from. */
const quickToLoad = { minify: true, lineLimit: 500 } satisfies BuildOptions;

/** undici holds its parser twice, with SIMD and without. Every processor that Lambda runs on has SIMD. */
const oneHttpParser: Plugin = {
  name: 'one-http-parser',
  setup: ({ onResolve }) =>
    onResolve({ filter: /\/llhttp-wasm\.js$/ }, ({ path, resolveDir }) => ({
      path: join(resolveDir, path.replace('llhttp-wasm', 'llhttp_simd-wasm')),
    })),
};

/** A process that started before this build may yet load one of the last build's chunks. */
const KEEP_STALE_MS = 10 * 60_000;

/** Scripts run in a process of their own, which reads these as text. */
const SANDBOX = 'shared/script/sandbox.ts';
const PRELUDES = ['javascript/prelude.js', 'python/prelude.py', 'python/formatting.py'];

/** XML and HTML are read in a process of their own too. */
const MARKUP_READER = 'shared/response/markup/markup-reader.ts';

/** Replaces files one by one, chunks before the entries that need them, so the bundle can be run at any moment. */
async function bundle(entryPoints: string[], outdir: string, options: BuildOptions): Promise<void> {
  const { outputFiles, metafile } = await build({
    ...common,
    ...options,
    entryPoints,
    outdir,
    write: false,
    metafile: true,
  });
  const re2js = await build({
    ...quickToLoad,
    entryPoints: { [RE2JS]: RE2JS },
    bundle: true,
    platform: 'node',
    target: common.target,
    outdir,
    outExtension: { '.js': '.cjs' },
    write: false,
    metafile: true,
  });
  const preludes = (entryPoints.includes(SANDBOX) ? PRELUDES : []).map(async (path) => ({
    path,
    contents: await readFile(join('shared/script', path)),
  }));
  const isChunk = (path: string) => Number(basename(path).startsWith('chunk-'));
  const files = [
    ...(await Promise.all(preludes)),
    ...re2js.outputFiles,
    ...outputFiles.toSorted((a, b) => isChunk(b.path) - isChunk(a.path)),
  ];
  // The folder also holds earlier builds' chunks, which must not be deployed.
  const list = { path: 'files.json', contents: JSON.stringify(files.map(({ path }) => basename(path))) };
  const bundled = Object.values({ ...metafile.outputs, ...re2js.metafile.outputs }).flatMap(({ inputs }) =>
    Object.keys(inputs),
  );
  const packed = [
    ...files,
    list,
    { path: 'THIRD-PARTY-NOTICES.txt', contents: noticesFor(bundled) },
    { path: 'sbom.cdx.json', contents: sbomFor(bundled) },
  ];
  const npmignore = { path: '.npmignore', contents: packOnly(packed.map(({ path }) => basename(path))) };
  await mkdir(outdir, { recursive: true });
  for (const { path, contents } of [...packed, npmignore]) {
    const target = join(outdir, basename(path));
    const draft = `${target}.${process.pid}`;
    await writeFile(draft, contents, { mode: basename(path) === 'fetchline.js' ? 0o755 : 0o644 });
    await rename(draft, target);
  }
  for (const name of await readdir(outdir)) {
    const path = join(outdir, name);
    const file = await stat(path).catch(() => undefined);
    if (file && Date.now() - file.mtimeMs > KEEP_STALE_MS) await rm(path, { force: true });
  }
}

const targets: Record<string, () => Promise<unknown>> = {
  // monty is left to npm, which installs its native build for the user's machine.
  cli: () =>
    bundle(['cli/fetchline.ts', SANDBOX, MARKUP_READER], 'dist/cli', {
      ...quickToLoad,
      splitting: true,
      external: ['@pydantic/monty'],
      plugins: [
        loadedAfter('cli/commands/run.ts', {
          except: ['cli/commands/check.ts', 'shared/script/', 'shared/response/markup/'],
        }),
      ],
    }),
  // With the SDK inside, in chunks that only the client loads: its later versions need Node 22.
  library: () =>
    bundle(['shared/index.ts', SANDBOX, MARKUP_READER], 'dist/library', {
      splitting: true,
      external: ['@pydantic/monty'],
    }),
  // With the SDK inside: the runtime's own is old.
  worker: () =>
    bundle(['functions/worker.ts', SANDBOX, MARKUP_READER], 'dist/worker', {
      ...quickToLoad,
      splitting: true,
      target: 'node24',
      outExtension: { '.js': '.mjs' },
      plugins: [oneHttpParser],
    }),
  cdk: () => bundle(['cdk/index.ts'], 'dist/cdk', { external: ['aws-cdk-lib', 'constructs'] }),
  emulator: () =>
    bundle(['emulator/index.ts', 'emulator/runtime.ts'], 'dist/emulator', {
      ...quickToLoad,
      splitting: true,
      target: 'node24',
      outExtension: { '.js': '.mjs' },
      external: Object.keys(manifest.peerDependencies),
    }),
  types: async () => {
    await promisify(execFile)(process.execPath, [
      'node_modules/typescript/bin/tsc',
      '-p',
      'scripts/tsconfig.types.json',
    ]);
    await writeFile(
      'dist/types/.npmignore',
      packOnly(declarationsFrom('dist/types', ['shared/index.d.ts', 'cdk/index.d.ts'])),
    );
  },
  schema: async () => {
    const { editorSchema } = await import('./job-schema/index.ts');
    await mkdir('dist', { recursive: true });
    await writeFile('dist/job.schema.json', JSON.stringify(editorSchema()));
  },
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(targets);
const results = await Promise.allSettled(
  names.map(async (name) => {
    const target = targets[name];
    if (!target) throw new Error(`There is no target "${name}". There are: ${Object.keys(targets).join(', ')}.`);
    await target();
  }),
);
for (const result of results) {
  if (result.status === 'fulfilled') continue;
  console.error(result.reason.stdout || result.reason.message);
  process.exitCode = 1;
}
