// Loads the real engine, or a copy of it with one rule taken out.
async function importEngine() {
  // Now, since virtual time would pass while it loads.
  await (await import('../../shared/engine/lane/in-flight.ts')).loadRecordTurns();
  return import('../../shared/engine/index.ts');
}

export type Engine = Awaited<ReturnType<typeof importEngine>>;

export async function loadEngine(without?: string): Promise<Engine> {
  if (!without) return importEngine();
  const { withoutRule } = await import('./mutants/load-mutant.ts');
  return withoutRule(without, importEngine);
}
