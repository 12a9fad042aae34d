import { statusOf } from '../../shared/engine/control.ts';
import { connect } from '../../shared/sdk/stack/aws/connect.ts';
import { stackOutputs } from '../../shared/sdk/stack/aws/stack-outputs.ts';
import { lookUp } from '../../shared/sdk/stack/look-up.ts';
import { noSuchRun, notFinished } from '../stack/refusals.ts';
import { wholeOnStack } from '../stack/whole.ts';
import { causesIn } from './causes.ts';
import { type Facts, readCauses, readTimeline } from './facts.ts';

export async function factsOnStack(id: string, stack: string): Promise<Facts> {
  const connection = connect(await stackOutputs(stack, {}));
  const { blobs, ledger } = connection;
  try {
    const found = ledger && (await statusOf({ ledger }, id));
    // A refused message has a summary, and no run.
    const summary = found ? found.summary : await lookUp(connection, { id });
    if (!found && !summary) throw noSuchRun(id, stack);
    if (!summary || summary.status === 'running' || (found && found.phase !== 'ended')) throw notFinished(id);
    const { output, inline } = summary;
    const { run, job } = (await wholeOnStack(id, (each) => lookUp(connection, { id: each }))) ?? {
      ...summary,
      run: id,
    };
    return {
      summary,
      timeline: found && (found.timeline ?? (await readTimeline(blobs, found.workFolder))),
      causes: await (output.errors
        ? readCauses(blobs, output.errors)
        : causesIn((inline?.errors ?? []).map((error) => JSON.stringify(error)))),
      rerun: { run, stack, out: `${job}-rerun` },
    };
  } finally {
    connection.close();
  }
}
