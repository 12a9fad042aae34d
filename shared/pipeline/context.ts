// What every task of one run shares.

import type { LoginGate } from '../auth/scheme.ts';
import type { Access, Clock, Ledger, Secrets } from '../core/ports.ts';
import { chainOf } from '../job/chain.ts';
import type { Job } from '../job/index.ts';
import type { RequestContext } from '../request/context.ts';
import { ifKnown, type StaticOrigins, staticOrigins } from '../request/static-origins.ts';
import { SecretScope } from '../secrets/secret-scope.ts';
import { Connections } from '../transport/connections.ts';
import type { Cutoff } from '../transport/cutoff.ts';
import { type SendHop, sendHop } from '../transport/send-hop.ts';
import type { BodyFiles } from './body-files.ts';
import { type RunFacts, scopeOf } from './scope.ts';
import type { Task } from './task.ts';

/** There when `sendHop` answers from a trace. */
export interface Replay {
  /** Tells it from the traced run, whose `run` it shares. */
  id: string;
  /** Whether the traced run sent the request of the attempt with this cutoff once more. */
  hasAnotherAnswer(cutoff: Cutoff): boolean;
}

export interface TaskContext extends RunFacts {
  clock: Clock;
  connections: Connections;
  sendHop: SendHop;
  logins?: LoginGate;
  files: BodyFiles;
  state: Ledger;
  secrets: Secrets;
  isDry?: boolean;
  replay?: Replay;
  /** That of the job under `then`. */
  below?: TaskContext;
  /** Each attempt gets its own. */
  newRequestContext(): RequestContext;
}

/** What a task needs of its runtime. */
export interface Environment {
  clock: Clock;
  ledger: Ledger;
  /** What outlives a run: where `incremental` got to. Default: the ledger. */
  state?: Ledger;
  /** `isInline`: the job came whole in a message. */
  access(job: { name: string; isInline?: boolean }): Access;
  /** In place of the network, for a trace, a replay or the simulation. */
  sendHop?: SendHop;
  replay?: Replay;
  /** What templates see as `run`. A replay's see the traced run. */
  shownRun?(run: RunFacts['run'], job: string): RunFacts['run'];
  /** Nothing may be sent, not even for a token. */
  isDry?: boolean;
}

/** A job opens its children's secrets too, to mask them. */
const isOptionalIn = (job: Job) => (name: string) => chainOf(job).some(({ secrets }) => secrets[name]?.optional);

/** A message's vars are data, so only on one machine do overrides count as the job's own text. */
async function staticOriginsOf(top: RunFacts, { secrets, trustsJob }: Access): Promise<StaticOrigins> {
  const all: StaticOrigins = { origins: [], proxies: [] };
  let facts: RunFacts | undefined;
  for (const job of chainOf(top.job)) {
    facts = { job, run: top.run, vars: trustsJob ? top.vars : {}, above: facts };
    const datasources = Object.values(job.datasources);
    for (const datasource of datasources.length > 0 ? datasources : [undefined]) {
      const scope = await scopeOf(facts, { record: {} }, { datasource, attempt: ifKnown });
      const filling = new SecretScope(secrets, () => [], isOptionalIn(job)).filling(
        { ...scope, page: 1, cursor: null },
        new Set(),
      );
      const { origins, proxies } = await staticOrigins(job, filling);
      all.origins.push(...origins);
      all.proxies.push(...proxies);
    }
  }
  return all;
}

export async function openContext(
  facts: RunFacts,
  runtime: Environment,
  files: BodyFiles,
  concurrency = 1,
  logins?: LoginGate,
): Promise<TaskContext> {
  const access = runtime.access(facts.job);
  const { secrets, networks, trustsJob } = access;
  const { origins, proxies } = await staticOriginsOf(facts, access);
  const own = trustsJob ? origins : [];
  const listedBy = (job: Job): Map<string, string[]> =>
    new Map(
      Object.entries(trustsJob ? job.secrets : {}).flatMap(([name, { hosts }]) => (hosts ? [[name, hosts]] : [])),
    );
  const allowed = {
    origins: [...own, ...chainOf(facts.job).flatMap((job) => [...listedBy(job).values()].flat())],
    networks,
    howToAllow: `To allow it, ${access.isInline ? 'deploy the job and ' : ''}give its range ${trustsJob ? 'with --allow-network' : "in the stack's allowNetworks"}.`,
  };
  const connections = new Connections(allowed, concurrency);
  const shared = {
    ...facts,
    run: runtime.shownRun?.(facts.run, facts.job.name) ?? facts.run,
    replay: runtime.replay,
    clock: runtime.clock,
    state: runtime.state ?? runtime.ledger,
    sendHop: runtime.sendHop ?? sendHop,
    logins,
    connections,
    files,
    secrets,
    isDry: runtime.isDry,
  };

  function contextOf(job: Job, above?: TaskContext): TaskContext {
    const listed = listedBy(job);
    const isOptional = isOptionalIn(job);
    // In a replay, a host that came from a secret is masked.
    if (runtime.replay) for (const [name, hosts] of listed) listed.set(name, [...hosts, ...own]);
    const newRequestContext = (): RequestContext => ({
      secretScope: new SecretScope(secrets, (name) => listed.get(name) ?? own, isOptional),
      files: access.files,
      isReplay: runtime.replay !== undefined,
      assumeRole: access.assumeRole,
      ownProxies: access.isInline ? [] : proxies,
    });
    const context: TaskContext = { ...shared, job, above, newRequestContext };
    context.below = job.then && contextOf(job.then, context);
    return context;
  }
  return contextOf(facts.job);
}

/** The context of the job that a task belongs to. */
export const contextAt = (top: TaskContext, { ancestors }: Task): TaskContext =>
  ancestors?.reduce((context) => context.below as TaskContext, top) ?? top;
