import { LRUCache } from 'lru-cache';
import { RecordError } from '../../../core/errors.ts';
import { once } from '../../../core/once.ts';
import type { Clock, Secrets, StoredSecret } from '../../../core/ports.ts';
import { MINUTE } from '../../../core/units.ts';
import type { ClientOptions } from '../clients.ts';
import type { SecretGrant, SecretGrants } from './grants.ts';

const CACHE_MS = 5 * MINUTE;
/** So that an API that answers every request with 401, or an optional secret that has no value, doesn't cost a read for each. */
const FRESH_MS = 10_000;
/** Under a prefix, each record may name a secret of its own. */
const MOST_CACHED = 2000;

/** The second is what a secret gives while it waits to be deleted. */
const ABSENCES = ['ResourceNotFoundException', 'InvalidRequestException'];
/** Asking again won't change these. */
const REFUSALS = ['AccessDeniedException', 'DecryptionFailure'];

function explained(error: unknown, name: string, id: string): unknown {
  if (!(error instanceof Error && REFUSALS.includes(error.name))) return error;
  return new RecordError(
    'input',
    `Secrets Manager refused to give secret "${name}" (${error.name}). Check the policy of ${id}. If it has a KMS key of your own, give that as its encryptionKey.`,
  );
}

interface Asked {
  askedAt: number;
  secret: Promise<StoredSecret | undefined>;
  isMissing?: true;
}

export function grantedSecrets(grants: SecretGrants, clock: Clock, options: ClientOptions = {}): Secrets {
  const load = once(async () => (await import('./secrets-manager.ts')).secretsManager(options));
  // It holds promises, so reads that overlap share one call.
  const cache = new LRUCache<string, Asked>({ max: MOST_CACHED });

  async function ask(name: string, grant: SecretGrant): Promise<StoredSecret | undefined> {
    try {
      return { text: await (await load()).get(grant), hosts: grant.hosts };
    } catch (error) {
      cache.delete(name);
      if (!(error instanceof Error && ABSENCES.includes(error.name))) throw explained(error, name, grant.id);
      cache.set(name, { askedAt: clock.now(), secret: Promise.resolve(undefined), isMissing: true });
      return undefined;
    }
  }

  async function write(name: string, text: string): Promise<void> {
    const grant = grants.get(name);
    if (!grant) throw new Error(`Secret "${name}" is not the stack's to write.`);
    await (await load()).put(grant, text);
    cache.set(name, { askedAt: clock.now(), secret: Promise.resolve({ text, hosts: grant.hosts }) });
  }

  return {
    async read(name, { fresh = false, latest = false, optional = false } = {}) {
      const grant = grants.get(name);
      if (!grant) return undefined;
      const cached = cache.get(name);
      // One that a job needs is asked for again, so that a rerun finds it as soon as it is there.
      const isUsable = cached && !latest && (optional || !cached.isMissing);
      if (isUsable && clock.now() - cached.askedAt < (fresh || cached.isMissing ? FRESH_MS : CACHE_MS))
        return cached.secret;
      const secret = ask(name, grant);
      cache.set(name, { askedAt: clock.now(), secret });
      return secret;
    },

    write,

    howToSupply(name) {
      const grant = grants.get(name);
      return grant
        ? `Give ${grant.id} a value in Secrets Manager.`
        : `Add "${name}" to the stack's secrets, or its start to secretPrefixes, with the hosts that it may go to.`;
    },
  };
}
