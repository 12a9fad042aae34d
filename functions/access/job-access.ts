// What each job may reach. The engine keeps tokens for each `secrets` object, so one stands for one set of grants.
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { s3Client } from '../../shared/adapters/aws/clients.ts';
import { s3Files } from '../../shared/adapters/aws/s3-files.ts';
import { inlineSecrets } from '../../shared/adapters/aws/secrets/grants.ts';
import { grantedSecrets } from '../../shared/adapters/aws/secrets/index.ts';
import { signingRoles } from '../../shared/adapters/aws/secrets/signing-roles.ts';
import { findOnDisk } from '../../shared/adapters/fs/disk-file.ts';
import { bundledPath } from '../../shared/contracts/stack.ts';
import { RecordError } from '../../shared/core/errors.ts';
import { type Access, type JobFiles, systemClock } from '../../shared/core/ports.ts';
import type { Runtime } from '../../shared/engine/runtime.ts';
import { isS3 } from '../../shared/job/file-path.ts';
import type { Stack } from '../load-stack.ts';
import { noFiles } from './inline-job.ts';
import { inputPrefixes, isInput } from './s3-places.ts';

function deployedFiles(
  job: string,
  stack: Pick<Stack, 'bucket' | 'inputBuckets' | 'codeFolder'>,
  inS3: JobFiles,
): JobFiles {
  return {
    async find(path) {
      const { location, within } = path;
      if (!isS3(location)) {
        // The bundled file or folder takes the place of the text that it was bundled for.
        const written = within[0] ?? location;
        const bundled = join(stack.codeFolder, bundledPath(job, written));
        return findOnDisk(path, (each) => join(bundled, each.slice(written.length)));
      }
      if (isInput(location, stack)) return inS3.find(path);
      throw new RecordError(
        'blocked',
        `File "${location}" is not under ${inputPrefixes(stack).join(' or ')}. Copy it there, or add its bucket to the stack's inputBuckets.`,
      );
    },
  };
}

export function jobAccess(stack: Stack): Runtime['access'] {
  // A client of their own, so that slow uploads can't take the sockets that saving a run needs.
  const inS3 = s3Files(s3Client());
  const secrets = grantedSecrets(stack.secrets, systemClock);
  const assumeRole = signingRoles(stack.signingRoles, stack.tenant, systemClock);
  const inline = { secrets: inlineSecrets(secrets, stack.secrets), files: noFiles, networks: [], trustsJob: false };
  const copies = new LRUCache<string, Access['secrets']>({ max: 1000, memoMethod: () => ({ ...secrets }) });
  /** A file's streams share their tokens, if they may reach the same networks. */
  const ownerOf = (name: string): string => {
    const { job, networks } = stack.jobs.get(name) ?? {};
    return `${job?.stream?.file ?? name} ${networks}`;
  };
  const deployed = new LRUCache<string, Access>({
    max: 1000,
    memoMethod: (name) => ({
      // A copy, since a token may have been got with a network or a file that only this job has.
      secrets: copies.memo(ownerOf(name)),
      assumeRole,
      files: deployedFiles(name, stack, inS3),
      // A run can outlive its job's place in the stack, and then has no private networks.
      networks: stack.jobs.get(name)?.networks ?? [],
      trustsJob: false,
    }),
  });
  return ({ name, isInline }) => (isInline ? inline : deployed.memo(name));
}
